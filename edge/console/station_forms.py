"""Adding, changing and removing a station."""

from collections.abc import Mapping
from typing import Any

from fastapi import APIRouter, Request, Response

from edge.config.writer import Changes
from edge.console.fields import Field, changed, defaults, texts
from edge.console.kinds import kind_of
from edge.console.outline import drawn_keys, drawn_of, mm_per_px_of
from edge.console.pages import Typed, check_fresh, find, new_name, render, save
from edge.errors import InputError
from edge.host import Host
from edge.station.settings import StationSettings, settings_for
from edge.tasks.registry import TASKS
from edge.web.pages import see_other
from edge.web.teaching.album import Album

_TRIGGERS = {"timer": "On a timer", "arrival": "When a part arrives", "command": "On command"}
_REGION = Field("region", "Region")


def router(host: Host) -> APIRouter:
    routes = APIRouter()

    @routes.get("/new/station")
    def choice(request: Request, camera: str = "") -> Response:
        if not host.settings.cameras:
            return see_other("/new/camera")
        kinds = {task: kind_of(task) for task in TASKS}
        return render(request, "station_choice.html", kinds=kinds, camera=camera)

    @routes.get("/new/station/{task}")
    def blank_form(request: Request, task: str, camera: str = "") -> Response:
        find("task", task, TASKS)
        kind, fields = kind_of(task), _fields(host, task)
        camera = camera or next(iter(host.settings.cameras), "")
        shown = _shown(host, task, None) | {"every": kind.every, "camera": camera}
        return render(
            request, "station_form.html", name=None, kind=kind, fields=fields, shown=shown
        )

    @routes.post("/new/station/{task}")
    def add(task: str, typed: Typed) -> Response:
        find("task", task, TASKS)
        wanted = typed.get("name") or typed.get("title", "").lower()
        name = new_name(wanted, "station", host.settings.stations)
        _check_labels(host, name, task)
        keys = {k: v for k, v in _keys(host, name, task, None, typed).items() if v is not None}
        if task == "size" and not keys.keys() & {"scale", "mm_per_px"}:
            raise InputError("Scale: choose Scale above the picture, and mark a known length")
        save(host, {("stations", name): {"task": task, **keys}}, [*_fields(host, task), _REGION])
        return see_other(f"/stations/{name}")

    @routes.get("/stations/{name}/settings")
    def form(request: Request, name: str) -> Response:
        station = find("station", name, host.settings.stations)
        return render(
            request,
            "station_form.html",
            name=name,
            kind=kind_of(station.task),
            fields=_fields(host, station.task),
            shown=_shown(host, station.task, station),
            station=station,
            mm_per_px=mm_per_px_of(station),
        )

    @routes.post("/stations/{name}/settings")
    def change(name: str, typed: Typed) -> Response:
        station = find("station", name, host.settings.stations)
        check_fresh(_shown(host, station.task, station), typed)
        keys = _keys(host, name, station.task, station, typed)
        changes: Changes = {("stations", name, key): value for key, value in keys.items()}
        save(host, changes, [*_fields(host, station.task), _REGION])
        return see_other(f"/stations/{name}")

    @routes.post("/stations/{name}/remove")
    def remove(name: str) -> Response:
        find("station", name, host.settings.stations)
        save(host, {("stations", name): None})
        return see_other("/")

    return routes


def _check_labels(host: Host, name: str, task: str) -> None:
    """A removed station's labels stay in its folder, and another task would be trained on them."""
    earlier = host.store.latest().get(name, {}).get("task", task)
    if earlier != task and Album(host.settings.device.data_dir / "stations" / name).table.exists():
        raise InputError(
            f"Name: '{name}' still has the labels of a {earlier} station; choose another title, "
            "or another name under More settings"
        )


def _fields(host: Host, task: str) -> list[Field]:
    kind = kind_of(task)
    scale = Field("mm_per_px", "Millimetres a pixel", "In place of a marked length.", rare=True)
    return [
        Field("title", "Title", "What people call it, such as Copper, left."),
        Field("camera", "Camera", choices={name: name for name in host.settings.cameras}),
        Field("every", "Measure every", "Such as 10s, 5min or 1h.", "duration"),
        *kind.fields,
        Field("trigger", "Measure", choices=_TRIGGERS, rare=True),
        *([scale] if kind.uses_scale else []),
    ]


def _shown(host: Host, task: str, station: StationSettings | None) -> dict[str, str]:
    fields = _fields(host, task)
    shown = texts(fields, station) if station else defaults(fields, settings_for(task))
    return shown | drawn_of(station)


def _keys(
    host: Host, name: str, task: str, station: StationSettings | None, typed: Mapping[str, str]
) -> dict[str, Any]:
    shown = _shown(host, task, station)
    keys = changed(_fields(host, task), shown, typed)
    if "trigger" in keys:
        # Without a timer it may have been left out, and a timer needs it.
        keys["every"] = typed.get("every", "").strip() or None
    if keys.get("mm_per_px"):
        keys["scale"] = None
    return keys | drawn_keys(shown, typed, host.settings.device.data_dir / "stations" / name)
