"""The cameras: their list, the search for more, and the live view."""

import json
import subprocess
import sys
from typing import Annotated, Literal
from urllib.parse import urlencode

from fastapi import APIRouter, Query, Request, Response

from edge.console.aid import assess, spot_of
from edge.console.camera_forms import camera_behind, shown_of
from edge.console.drivers import DRIVERS
from edge.console.pages import find, render
from edge.console.viewfinder import for_screen, look_through, plays_photos
from edge.formats.records import Values
from edge.host import Host
from edge.optics.frame import Frame, first_frame

Share = Annotated[float, Query(allow_inf_nan=False, ge=-1, le=2)]

_INTERFACES = {"usb": ("v4l2", "usb"), "gige": ("gige",), "emulator": ("emulator",)}


def router(host: Host) -> APIRouter:
    routes = APIRouter()

    @routes.get("/cameras")
    def camera_list(request: Request) -> Response:
        settings = host.settings
        return render(request, "cameras.html", settings=settings, drivers=DRIVERS)

    @routes.get("/new/camera")
    def choice(request: Request) -> Response:
        return render(request, "camera_choice.html", drivers=DRIVERS, found=None)

    @routes.post("/new/camera")
    def search(request: Request, on: Literal["usb", "gige", "emulator"]) -> Response:
        found, notes = _search(_INTERFACES[on])
        return render(request, "camera_choice.html", drivers=DRIVERS, found=found, notes=notes)

    @routes.get("/cameras/{name}")
    def live_view(request: Request, name: str, band: str = "") -> Response:
        place, camera = camera_behind(host, name, band)
        driver = DRIVERS.get(camera.driver)
        return render(
            request,
            "camera.html",
            name=name,
            member=place[3] if place[3:] else None,
            band=band,
            driver=driver,
            shown=driver and shown_of(host, camera),
            is_still=plays_photos(host.settings.cameras[name]),
            stations={n: s for n, s in host.settings.stations.items() if s.camera == name},
        )

    @routes.get("/cameras/{name}/frame")
    def frame(
        name: str,
        band: str = "",
        show: Literal["plain", "aid", "spot"] = "plain",
        x: Share = 0.5,
        y: Share = 0.5,
    ) -> Response:
        find("camera", name, host.settings.cameras)
        frames = look_through(name, host.feed(name))
        whole = find("band", band, frames) if band else first_frame(frames)
        left, top, width, height = box = spot_of(whole, x, y)
        spot = Frame(whole.pixels[top : top + height, left : left + width])
        facts = {"size": whole.size, "bands": list(frames), "spot": box}
        facts |= assess(whole, spot) if show == "aid" else {}
        picture = for_screen(spot if show == "spot" else whole)
        return Response(
            picture, headers={"perch-frame": json.dumps(facts)}, media_type="image/jpeg"
        )

    return routes


def _search(interfaces: tuple[str, ...]) -> tuple[list[Values], list[str]]:
    """In another process, for a vendor's library would stay in the daemon's memory."""
    command = [sys.executable, "-m", "edge", "cameras", "--json"]
    command += [f"--interface={interface}" for interface in interfaces]
    done = subprocess.run(command, capture_output=True, text=True, cwd="/", check=False)
    found: list[Values] = []
    for keys in map(json.loads, done.stdout.splitlines()):
        description, driver = keys.pop("description"), keys.pop("driver")
        form = f"/new/camera/{driver}?{urlencode(keys)}"
        found.append({"description": description, "place": ", ".join(keys.values()), "form": form})
    return found, done.stderr.splitlines()
