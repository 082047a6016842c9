"""Adding, changing and removing a camera, and joining several into a rig."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import urlencode

import yaml
from fastapi import APIRouter, Request, Response

from edge.cameras import rig
from edge.cameras.protocol import CameraSettings
from edge.cameras.registry import find_driver
from edge.config.loader import Loader
from edge.config.section import Keys
from edge.console.drivers import DRIVERS, photo_folder, stream_url, video_device
from edge.console.fields import changed, defaults, texts
from edge.console.pages import Typed, check_fresh, find, new_name, render, save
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

    @routes.post("/new/rig")
    def join(typed: Typed) -> Response:
        cameras = host.settings.cameras
        members = [name for name in cameras if typed.get(f"member.{name}")]
        if len(members) < 2:
            raise InputError("Tick two cameras or more")
        for member in members:
            _check_unused(host, member)
        name = new_name(typed.get("name", ""), "camera", cameras)
        written = yaml.load(host.settings_text, Loader)["cameras"]
        joined = {"driver": "rig", "cameras": {member: written[member] for member in members}}
        save(host, {("cameras", name): joined, **{("cameras", each): None for each in members}})
        return see_other(f"/cameras/{name}")

    @routes.post("/cameras/{name}")
    def change(name: str, typed: Typed, band: str = "") -> Response:
        place, camera = camera_behind(host, name, band)
        fields = find("driver", camera.driver, DRIVERS).fields
        check_fresh(shown_of(host, camera), typed)
        keys = _keys(host, camera.driver, camera, typed)
        save(host, {(*place, key): value for key, value in keys.items()}, fields)
        return see_other(f"/cameras/{name}?{urlencode({'band': band})}")

    @routes.post("/cameras/{name}/remove")
    def remove(name: str) -> Response:
        find("camera", name, host.settings.cameras)
        _check_unused(host, name)
        save(host, {("cameras", name): None})
        return see_other("/cameras")

    return routes


def camera_behind(host: Host, name: str, band: str) -> tuple[Keys, CameraSettings]:
    """Its place in device.yaml, and its settings. Of a rig, the member that gives this band."""
    camera = find("camera", name, host.settings.cameras)
    if not isinstance(camera, rig.Settings):
        return ("cameras", name), camera
    member = band if band in camera.cameras else next(iter(camera.cameras))
    return ("cameras", name, "cameras", member), camera.cameras[member]


def _check_unused(host: Host, name: str) -> None:
    if users := [key for key, each in host.settings.stations.items() if each.camera == name]:
        raise InputError(f"{name} is in use. First remove or change: {', '.join(users)}")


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
