"""The pages that look over the whole fleet."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field
from sqlalchemy import ColumnElement, Connection, FromClause, case, func, or_, select

from edge import clock
from edge.fleet import tables
from edge.fleet.api import stations, units
from edge.fleet.api.health import Condition, has_alarm, standing
from edge.fleet.api.notes import station_notes
from edge.fleet.api.parameters import Parameters, Word
from edge.fleet.collector import bulk
from edge.fleet.context import Fleet
from edge.fleet.dashboard.reasons import explain
from edge.fleet.dashboard.rendering import pages, parsed
from edge.fleet.unit import Unit

PAGE_ROWS = 50

_ON_OVERVIEW = 8
_MOST_SUGGESTIONS = 200
_NEWEST = tables.stations.c
# `blind` is a unit's concern, and is shown as one.
_ALARMED = _NEWEST.alarms.not_in(["", "blind"])


class Listing(Parameters):
    page: int = Field(1, ge=1, le=1_000_000)
    find: Word = ""

    @property
    def offset(self) -> int:
        return (self.page - 1) * PAGE_ROWS


class UnitListing(Listing, units.OfConcern):
    pass


class StationListing(Listing, stations.OfStations):
    alarm: bool = False


def add_lists(routes: APIRouter, fleet: Fleet) -> None:
    @routes.get("/")
    def overview(request: Request) -> Response:
        now, all_stations = clock.now().unix_s, stations.OfStations(context=[])
        with fleet.engine.connect() as connection:
            ranked = units.rank(connection, now)
            ailing = [Unit(unit.site, unit.device) for unit in ranked if unit.bits]
            names = stations.in_service(connection, all_stations, *stations.NAMES)
            bins = names.where(_NEWEST.task == "fill")
            alarmed = names.where(_ALARMED)
            shown: dict[str, Any] = {
                "units": explain(connection, now, ailing[:_ON_OVERVIEW]),
                "bins": stations.page_of(
                    connection, now, bins, _by_time_to_full(now), _ON_OVERVIEW
                ),
                "alarmed": stations.page_of(connection, now, alarmed, (), _ON_OVERVIEW),
                "alarm_count": connection.scalar(alarmed.with_only_columns(func.count())),
                "totals": bulk.totals(connection),
            }
        counts: dict[str, Any] = {
            "unit_count": len(ranked),
            "ailing_count": len(ailing),
            "counts": units.counts(ranked),
        }
        return pages.render(request, "overview.html", now=now, **counts, **shown)

    @routes.get("/units")
    def unit_list(request: Request, query: Annotated[UnitListing, Query()]) -> Response:
        now = clock.now().unix_s
        narrowed = units.conditions_of(query) + _matching(query.find, tables.devices)
        with fleet.engine.connect() as connection:
            ranked = units.rank(connection, now, *narrowed)
            names = [Unit(unit.site, unit.device) for unit in units.having(ranked, query.attention)]
            shown = explain(connection, now, names[query.offset :][:PAGE_ROWS])
        more = len(names) > query.offset + PAGE_ROWS
        counts: dict[str, Any] = {"unit_count": len(ranked), "counts": units.counts(ranked)}
        return pages.render(
            request, "units.html", now=now, query=query, units=shown, more=more, **counts
        )

    @routes.get("/bins")
    def bin_list(request: Request, query: Annotated[StationListing, Query()]) -> Response:
        now, bins = clock.now().unix_s, query.model_copy(update={"task": "fill"})
        return station_page(request, "bins.html", bins, now, _by_time_to_full(now))

    @routes.get("/stations")
    def station_list(request: Request, query: Annotated[StationListing, Query()]) -> Response:
        order = [case((_ALARMED, 0), else_=1)]
        return station_page(request, "stations.html", query, clock.now().unix_s, order)

    def station_page(
        request: Request, template: str, query: StationListing, now: float, order: list[Any]
    ) -> Response:
        found = _matching(query.find, tables.stations, _NEWEST.station, station_notes.c.title)
        with fleet.engine.connect() as connection:
            names = stations.in_service(connection, query, *stations.NAMES)
            names = names.where(*found, *([_ALARMED] if query.alarm else []))
            rows = stations.page_of(connection, now, names, order, PAGE_ROWS + 1, query.offset)
            pairs = _pairs_in_use(connection)
        shown: dict[str, Any] = {
            "stations": rows[:PAGE_ROWS],
            "more": len(rows) > PAGE_ROWS,
            "pairs": pairs,
        }
        return pages.render(request, template, now=now, query=query, **shown)


def _by_time_to_full(now: float) -> list[ColumnElement[Any]]:
    """A bin that is full comes first even if it has no forecast; one that is not current, last."""
    current = standing(now) == "ok"
    group = case((has_alarm("full") | has_alarm("overfilled"), 0), else_=1)
    return [
        case((current, group), else_=2),
        case((_NEWEST.full_at <= _NEWEST.ok_time, 0), else_=_NEWEST.full_at).nulls_last(),
        _NEWEST.value.desc().nulls_last(),
    ]


def _matching(text: str, table: FromClause, *more: ColumnElement[Any]) -> list[Condition]:
    """Each word must stand in one of the names."""
    columns = (table.c.site, table.c.device, *more)
    words = text.replace("/", " ").split()
    return [or_(*(column.icontains(word, autoescape=True) for column in columns)) for word in words]


def _pairs_in_use(connection: Connection) -> list[str]:
    texts = select(_NEWEST.context).where(_NEWEST.context.is_not(None)).distinct()
    contexts = map(parsed, connection.scalars(texts.limit(_MOST_SUGGESTIONS)))
    return sorted({f"{name}:{text}" for context in contexts for name, text in context.items()})
