"""Adding, changing and removing a camera."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from fastapi import APIRouter, Request, Response

from edge.cameras.protocol import CameraSettings
from edge.cameras.registry import find_driver
from edge.console.drivers import DRIVERS, photo_folder, stream_url, video_device
from edge.console.fields import changed, defaults, texts
from edge.console.pages import Typed, find, new_name, render, save
from edge.errors import InputError
from edge.host import Host
from edge.web.pages import see_other


def router(host: Host) -> APIRouter:
    routes = APIRouter()

    @routes.get("/new/camera/{driver}")
    def blank_form(request: Request, driver: str) -> Response:
        kind = find("driver", driver, DRIVERS)
        shown = defaults(kind.fields, find_driver(driver).Settings) | dict(request.query_params)
        name = f"camera-{len(host.settings.cameras) + 1}"
        return render(request, "new_camera.html", driver=kind, shown=shown, name=name)

    @routes.post("/new/camera/{driver}")
    def add(driver: str, typed: Typed) -> Response:
        fields = find("driver", driver, DRIVERS).fields
        name = new_name(typed.get("name", ""), "camera", host.settings.cameras)
        keys = _keys(host, driver, None, typed)
        given = {key: value for key, value in keys.items() if value is not None}
        save(host, {("cameras", name): {"driver": driver, **given}}, fields)
        return see_other(f"/cameras/{name}")

    @routes.post("/cameras/{name}")
    def change(name: str, typed: Typed) -> Response:
        camera = find("camera", name, host.settings.cameras)
        fields = find("driver", camera.driver, DRIVERS).fields
        keys = _keys(host, camera.driver, camera, typed)
        save(host, {("cameras", name, key): value for key, value in keys.items()}, fields)
        return see_other(f"/cameras/{name}")

    @routes.post("/cameras/{name}/remove")
    def remove(name: str) -> Response:
        find("camera", name, host.settings.cameras)
        if users := [key for key, each in host.settings.stations.items() if each.camera == name]:
            raise InputError(f"It is in use. First remove or change: {', '.join(users)}")
        save(host, {("cameras", name): None})
        return see_other("/cameras")

    return routes


def shown_of(host: Host, camera: CameraSettings) -> dict[str, str]:
    """What its form holds. No login is among it."""
    if camera.driver == "rtsp":
        return {"url": camera.identity}
    shown = texts(DRIVERS[camera.driver].fields, camera)
    if camera.driver == "folder":
        with suppress(ValueError):
            data_dir = host.settings.device.data_dir.resolve()
            shown["path"] = str(dict(camera)["path"].resolve().relative_to(data_dir))
    return shown


def _keys(
    host: Host, driver: str, camera: CameraSettings | None, typed: Mapping[str, str]
) -> dict[str, Any]:
    """Those that the form changes. What device.yaml itself names is not for us to refuse."""
    fields = DRIVERS[driver].fields
    shown = shown_of(host, camera) if camera else defaults(fields, find_driver(driver).Settings)
    keys = changed(fields, shown, typed)
    if driver == "rtsp" and keys:
        saved = dict(camera)["url"].get_secret_value() if camera else ""
        address = keys.get("url", "rtsp://" + saved.removeprefix("rtsp://").rpartition("@")[2])
        user, password = keys.get("user") or "", keys.get("password") or ""
        return {"url": stream_url(address or "", user, password, saved)}
    if driver == "folder" and keys.get("path"):
        keys["path"] = photo_folder(host.settings.device.data_dir, keys["path"])
    if driver == "v4l2" and keys.get("path"):
        keys["path"] = video_device(keys["path"])
    return keys
