"""A station's page: its newest reading, its trend and its records."""

import json
from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Path, Query, Request, Response
from markupsafe import Markup

from edge.console.history import PERIODS_S, history_of
from edge.console.kinds import numbers_of, specs_of, value_label
from edge.console.overview import steps_of
from edge.console.pages import find, render
from edge.console.standing import Standing, headline, points_of, standing_of
from edge.console.viewfinder import for_screen
from edge.formats.records import Values
from edge.host import Host
from edge.optics.frame import Frame
from edge.tasks.protocol import ValueSpec
from edge.web.charts import line_chart
from edge.web.pages import see_other

Seq = Annotated[int, Path(ge=1, lt=2**63)]

_ROWS = 15
_READINGS_IN_A_TREND = 200


def router(host: Host) -> APIRouter:
    routes = APIRouter()

    @routes.get("/stations/{name}")
    def station_page(
        request: Request,
        name: str,
        period: str = "",
        value: str = "",
        up_to: Annotated[int, Query(ge=0, lt=2**63)] = 2**63 - 1,
    ) -> Response:
        settings = find("station", name, host.settings.stations)
        standing, plottable = standing_of(host, name), numbers_of(settings.task)
        value = value or standing.kind.followed
        period = period or _first_period(settings.every)
        period_s = find("period", period, PERIODS_S)
        with history_of(host, name) as history:
            records = history.up_to(up_to, _ROWS + 1)
            readings = history.trend(standing.newest, period_s) if standing.newest else []
        others = [standing_of(host, each) for each in host.settings.stations]
        return render(
            request,
            "station.html",
            standing=standing,
            specs=specs_of(settings.task),
            chart=value and _trend(standing, find("value", value, plottable), readings),
            choices={"period": (period, PERIODS_S), "value": (value, plottable)},
            records=[(record, headline(record)) for record in records[:_ROWS]],
            older=records[_ROWS]["seq"] if records[_ROWS:] else None,
            step=next((step for step in steps_of(host, others) if not step.is_done), None),
        )

    @routes.post("/stations/{name}/tell/{command}")
    def tell(name: str, command: Literal["trigger", "confirm", "blades_changed"]) -> Response:
        find("station", name, host.settings.stations)
        host.obey({"command": command, "station": name})
        if command == "confirm":
            # Or the page would go on asking for it until the next reading.
            host.obey({"command": "trigger", "station": name})
        return see_other(f"/stations/{name}")

    @routes.get("/records/{seq}")
    def record_page(request: Request, seq: Seq) -> Response:
        record = _record(host, seq)
        return render(
            request,
            "record.html",
            record=record,
            headline=headline(record),
            specs=specs_of(record.get("task", "")),
            has_photo=_photo(host, record) is not None,
            station=host.settings.stations.get(record["station"]),
        )

    @routes.get("/records/{seq}/photo")
    def photo(seq: Seq, overlay: bool = False) -> Response:
        record = _record(host, seq)
        picture = (overlay and _overlay(host, record)) or _photo(host, record)
        if picture is None:
            raise HTTPException(404, "This record's photo is no longer kept.")
        return Response(picture, media_type="image/jpeg")

    return routes


def _first_period(every_s: float) -> str:
    enough = (name for name, s in PERIODS_S.items() if s >= _READINGS_IN_A_TREND * every_s)
    return next(enough, "year")


def _trend(standing: Standing, spec: ValueSpec, readings: list[Values]) -> Markup:
    lines = {status: points_of(readings, spec.name, status) for status in ("ok", "uncertain")}
    if all(y is None for _, y in lines["uncertain"]):
        del lines["uncertain"]
    top = standing.kind.top if spec.name == standing.kind.followed else None
    return line_chart(value_label(spec.name), lines, unit=spec.unit or "", y_top=top)


def _record(host: Host, seq: int) -> Values:
    for _, _, text in host.store.volume.page(seq, seq):
        return json.loads(text)
    raise HTTPException(404, f"The store holds no record {seq}.")


def _photo(host: Host, record: Values) -> bytes | None:
    folder = (host.settings.device.data_dir / "photos").resolve()
    path = (host.settings.device.data_dir / (record["photo"] or "")).resolve()
    try:
        return path.read_bytes() if folder in path.parents else None
    except OSError:
        return None


def _overlay(host: Host, record: Values) -> bytes | None:
    """What was found, drawn on the photo. Only the newest reading still has that detail."""
    if record["station"] not in host.settings.stations:
        return None
    station = host.station(record["station"])
    seq, seen = station.last_seen or (None, None)
    task = station.equipment.instrument.task
    if seen is None or seq != record["seq"] or task.draws_evidence or not seen.measurement.values:
        return None
    return for_screen(Frame(task.draw(seen.frames, seen.measurement)))
