"""A unit's page, and the orders that can be given from it."""

import logging
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, Request, Response

from edge import clock
from edge.config.section import Name
from edge.fleet.api import units
from edge.fleet.api.health import accepted_losses, retirements
from edge.fleet.backups.succession import lineage, successor
from edge.fleet.collector.bulk import put
from edge.fleet.context import Fleet
from edge.fleet.dashboard.past import Past
from edge.fleet.dashboard.permissions import permissions_for
from edge.fleet.dashboard.reasons import explain
from edge.fleet.dashboard.rendering import pages
from edge.fleet.dashboard.station_page import DAY_S, end_of, past_of, trends_of
from edge.fleet.loose import as_list, as_mapping
from edge.fleet.orders import order
from edge.fleet.unit import Unit
from edge.formats.records import DEVICE_STATION
from edge.web.pages import see_other

_SAMPLES = 150
_MOST_CHARTS = 12
_EVENTS = 10

log = logging.getLogger(__name__)


def add_unit_page(routes: APIRouter, fleet: Fleet) -> None:
    @routes.get("/units/{site}/{device}")
    def unit_page(request: Request, site: Name, device: Name) -> Response:
        now, unit = clock.now().unix_s, Unit(site, device)
        with fleet.engine.connect() as connection:
            permissions = permissions_for(fleet, units.one_unit(connection, now, unit))
            [explained] = explain(connection, now, [unit])
            charts = {}
            for row in [row for row in explained.stations if row.in_settings][:_MOST_CHARTS]:
                end = end_of(connection, row)
                day = past_of(connection, row).between(end - DAY_S, end).trimmed()
                charts[row.station] = trends_of(day, row, _SAMPLES, []).over_time()
            shown: dict[str, Any] = {
                "gaps": units.gaps_of(connection, unit),
                "events": Past(connection, [unit], DEVICE_STATION).events(_EVENTS),
                "successor": successor(connection, unit),
                "predecessors": lineage(connection, unit)[1:],
            }
        return pages.render(
            request,
            "unit.html",
            now=now,
            unit=explained,
            permissions=permissions,
            charts=charts,
            **shown,
        )

    @routes.post("/units/{site}/{device}/order")
    def give_order(
        request: Request,
        site: Name,
        device: Name,
        command: Annotated[Literal["doctor", "restart", "rereference"], Form()],
        station: Annotated[Name | None, Form()] = None,
    ) -> Response:
        unit = Unit(site, device)
        with fleet.engine.connect() as connection:
            units.one_unit(connection, clock.now().unix_s, unit)
        log.info("%s orders %s of %s", request.state.user, command, unit)
        answer = order(fleet, unit, command, {"station": station} if station else {})
        findings = [as_mapping(finding) for finding in as_list(answer.get("findings"))]
        given: dict[str, Any] = {"command": command, "station": station}
        return pages.render(request, "order.html", unit=unit, findings=findings, **given)

    @routes.post("/units/{site}/{device}/losses")
    def accept_losses(
        site: Name, device: Name, lost: Annotated[int, Form(ge=0, le=2**62)]
    ) -> Response:
        """Only as many as the page showed, so that a later loss is not waved through."""
        unit = Unit(site, device)
        with fleet.engine.begin() as connection:
            known = units.one_unit(connection, clock.now().unix_s, unit).lost
            put(connection, accepted_losses, [{**unit._asdict(), "lost": min(lost, known)}])
        return see_other(f"/units/{unit}")

    @routes.post("/units/{site}/{device}/retirement")
    def retire(request: Request, site: Name, device: Name) -> Response:
        unit = Unit(site, device)
        with fleet.engine.begin() as connection:
            seen_at = units.one_unit(connection, clock.now().unix_s, unit).seen_at or 0
            put(connection, retirements, [{**unit._asdict(), "seen_at": seen_at}])
        log.info("%s retires %s", request.state.user, unit)
        return see_other(f"/units/{unit}")
