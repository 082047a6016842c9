"""A station's page: its newest reading, its trends, and what has happened."""

from datetime import datetime, timezone
from typing import Annotated, Any, Literal
from urllib.parse import urlencode

from fastapi import APIRouter, Query, Request, Response
from sqlalchemy import Connection, Row, select

from edge import clock
from edge.config.section import Name
from edge.fleet.api import stations, units
from edge.fleet.api.contexts import newest_spans
from edge.fleet.api.descriptions import described, specs_of
from edge.fleet.api.parameters import Pairs, Parameters
from edge.fleet.api.times import iso
from edge.fleet.backups.succession import lineage
from edge.fleet.context import Fleet
from edge.fleet.dashboard.emptyings import usage
from edge.fleet.dashboard.past import TICK_S, Entry, Past
from edge.fleet.dashboard.permissions import permissions_for
from edge.fleet.dashboard.rendering import pages, parsed
from edge.fleet.dashboard.trends import Trends
from edge.fleet.tables import records
from edge.fleet.unit import Unit

DAY_S = 86400

_PERIODS_S = {"1h": 3600, "24h": DAY_S, "7d": 7 * DAY_S, "30d": 30 * DAY_S, "all": 1e12}
_SAMPLES = 500
_ROWS = 12
_MOST_CONTEXTS = 100
# Lines break where this many samples in a row are missing.
_MISSED_SAMPLES = 3


class View(Parameters):
    period: Literal["1h", "24h", "7d", "30d", "all"] | None = None
    until: datetime | None = None
    context: Pairs

    @property
    def until_s(self) -> float | None:
        """The form's field has no zone, and is labelled UTC."""
        until = self.until
        return until.replace(tzinfo=until.tzinfo or timezone.utc).timestamp() if until else None


def add_station_page(routes: APIRouter, fleet: Fleet) -> None:
    @routes.get("/units/{site}/{device}/{station}")
    def station_page(
        request: Request, site: Name, device: Name, station: Name, view: Annotated[View, Query()]
    ) -> Response:
        now, unit = clock.now().unix_s, Unit(site, device)
        with fleet.engine.connect() as connection:
            row = stations.one_station(connection, now, unit, station)
            description, reading = described(connection, unit, station), parsed(row.body)
            spans = newest_spans(connection, unit, station, _MOST_CONTEXTS)
            shown = {
                "reading": reading,
                "specs": specs_of(description, row.task, [reading]),
                "permissions": permissions_for(fleet, units.one_unit(connection, now, unit)),
                "pairs": sorted(span.pair for span in spans),
                **_period(connection, row, view),
            }
        return pages.render(request, "station.html", now=now, row=row, view=view, **shown)


def _period(connection: Connection, row: Row[Any], view: View) -> dict[str, Any]:
    """It ends with the newest reading, so a unit that has fallen silent shows its last hours."""
    period = view.period or ("all" if view.context else "24h")
    whole = past_of(connection, row)
    for pair in view.context:
        whole = whole.under(pair)
    whole = whole.trimmed()
    end = min(whole.until, end_of(connection, row))
    length_s, until = _PERIODS_S[period], end if view.until_s is None else view.until_s
    window = whole.between(until - length_s, until)
    past = window.trimmed()
    trends = trends_of(past, row, _SAMPLES, view.context)
    return {
        "period": period,
        "periods": list(_PERIODS_S),
        "whole": whole,
        "until": until,
        "past": past if trends.samples else None,
        "trends": trends,
        "usage": usage(window, view.context) if row.task == "fill" else None,
        "readings": _readings(past, trends),
        "events": past.events(_ROWS),
        "earlier": iso(until - length_s) if whole.since < until - length_s else None,
        "later": iso(min(until + length_s, end)) if until + TICK_S < end else None,
        "export": _export(row, past, view),
    }


def past_of(connection: Connection, row: Row[Any]) -> Past:
    return Past(connection, lineage(connection, Unit(row.site, row.device)), row.station)


def end_of(connection: Connection, row: Row[Any]) -> float:
    """Just after the newest reading, by the clock that its records go by."""
    time = connection.execute(select(records.c.time).filter_by(id=row.record_id)).scalar_one()
    return time + TICK_S


def trends_of(past: Past, row: Row[Any], count: int, context: list[str]) -> Trends:
    pause_s = max(row.valid_for_s, _MISSED_SAMPLES * (past.until - past.since) / count)
    return Trends(row.task, past.samples(count), past.peaks(count, context), context, pause_s)


def _readings(past: Past, trends: Trends) -> list[Entry]:
    """The newest, and all of one context if one is chosen."""
    recent = past.readings(_ROWS)
    if trends.context:
        older = [entry for entry in trends.samples if recent and entry.time < recent[-1].time]
        recent = [entry for entry in recent + older[::-1] if entry.has(trends.context)]
    return recent[:_ROWS]


def _export(row: Row[Any], past: Past, view: View) -> str:
    names = {"site": row.site, "device": row.device, "station": row.station}
    times = {"since": iso(past.since) or "", "until": iso(past.until) or ""}
    return f"/api/records.csv?{urlencode({**names, **times, 'context': view.context}, True)}"
