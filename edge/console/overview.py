"""The first page: every station, and the steps that are left to a working sensor."""

from collections.abc import Sequence
from typing import NamedTuple

from fastapi import APIRouter, Request, Response
from markupsafe import Markup

from edge.console.history import history_of
from edge.console.pages import render
from edge.console.standing import Standing, points_of, standing_of
from edge.host import Host
from edge.web.charts import sparkline

_SPARK_READINGS = 60


class Step(NamedTuple):
    title: str
    text: str
    path: str
    is_done: bool


def router(host: Host) -> APIRouter:
    routes = APIRouter()

    @routes.get("/")
    def overview(request: Request) -> Response:
        standings = [standing_of(host, name) for name in host.settings.stations]
        return render(
            request,
            "overview.html",
            cards=[(standing, _spark(host, standing)) for standing in standings],
            steps=steps_of(host, standings),
            health=host.health(),
            span=host.store.span(),
        )

    return routes


def steps_of(host: Host, standings: Sequence[Standing]) -> list[Step]:
    untaught = next((each.name for each in standings if each.needs_teaching), None)
    settings = host.settings
    return [
        Step(
            "Add a camera", "Find it, aim it and focus it.", "/new/camera", bool(settings.cameras)
        ),
        Step("Add a station", "Say what to measure, and where.", "/new/station", bool(standings)),
        Step(
            "Teach it",
            "Label some photos, and train.",
            f"/stations/{untaught}/teach",
            bool(standings) and untaught is None,
        ),
        Step("Name a broker", "Send the readings on, over MQTT.", "/broker", bool(settings.mqtt)),
    ]


def _spark(host: Host, standing: Standing) -> Markup:
    if standing.newest is None:
        return Markup()
    with history_of(host, standing.name) as history:
        records = history.up_to(standing.newest["seq"], _SPARK_READINGS)
    readings = [record for record in records[::-1] if record["kind"] == "reading"]
    value = standing.kind.followed
    return sparkline(value, points_of(readings, value), y_top=standing.kind.top)
