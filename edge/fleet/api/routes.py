"""The calls of the REST API."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any

from fastapi import APIRouter, Query
from sqlalchemy import Row, select
from starlette.responses import StreamingResponse

from edge import clock
from edge.config.section import Name
from edge.fleet.api import history, shapes, stations, units
from edge.fleet.api.export import records_csv
from edge.fleet.api.parameters import OfRecords, Paging, cursor_at
from edge.fleet.api.shapes import Json, Page
from edge.fleet.api.times import iso
from edge.fleet.context import Fleet
from edge.fleet.tables import set_aside
from edge.fleet.unit import Unit
from edge.formats.records import Values


class DevicesQuery(Paging, units.OfConcern):
    pass


class StationsQuery(Paging, stations.OfStations):
    pass


class RecordsQuery(Paging, OfRecords):
    pass


def add_devices(routes: APIRouter, fleet: Fleet) -> None:
    @routes.get("/devices", response_model=Page[shapes.Device])
    def list_devices(query: Annotated[DevicesQuery, Query()]) -> Json:
        """Every unit that the fleet has heard of, by name."""
        now, after = clock.now().unix_s, query.after_names(2)
        with fleet.engine.connect() as connection:
            if query.attention:
                ranked = units.rank(connection, now, *units.conditions_of(query))
                places = sorted(
                    [unit.device, unit.site] for unit in units.having(ranked, query.attention)
                )
                names = [Unit(*place[::-1]) for place in places if place > after]
            else:
                names = units.names_after(connection, query, after, query.limit + 1)
            rows = units.units_named(connection, now, names[: query.limit + 1])
        return _page(rows, query, units.item, "device", "site")

    @routes.get("/devices/{site}/{device}", response_model=shapes.DeviceInFull)
    def get_device(site: Name, device: Name) -> Json:
        """One unit, with the ranges of its records that the fleet lacks."""
        with fleet.engine.connect() as connection:
            row = units.one_unit(connection, clock.now().unix_s, Unit(site, device))
            gaps = units.gaps_of(connection, Unit(site, device))
        return Json({**units.item(row), "gaps": [_plain(gap) for gap in gaps]})

    @routes.get("/stations", response_model=Page[shapes.Station])
    def list_stations(query: Annotated[StationsQuery, Query()]) -> Json:
        """The stations in service, by name, each with its newest reading."""
        with fleet.engine.connect() as connection:
            names = stations.in_service(connection, query, *stations.NAMES)
            names = names.where(stations.following(query.after_names(3)))
            rows = stations.page_of(connection, clock.now().unix_s, names, limit=query.limit + 1)
        return _page(rows, query, stations.item, "device", "site", "station")


def add_records(routes: APIRouter, fleet: Fleet) -> None:
    @routes.get("/records", response_model=Page[shapes.Record])
    def list_records(query: Annotated[RecordsQuery, Query()]) -> Json:
        """Records in the order of their arrival.

        A page can be short although more follow: go on until `next` is null. The header
        `Resume-Cursor` is a cursor that gives what arrives from then on.
        """
        with fleet.engine.connect() as connection:
            found = history.find(connection, query, query.after_id(), query.limit)
        cursor, items = cursor_at(found.reached), [history.item(row) for row in found.rows]
        page = {"items": items, "next": cursor if found.more else None}
        return Json(page, headers={"resume-cursor": cursor})

    @routes.get(
        "/records.csv",
        response_class=StreamingResponse,
        responses={200: {"content": {"text/csv": {}}}},
    )
    def export_records(query: Annotated[OfRecords, Query()]) -> StreamingResponse:
        """All matching records for a spreadsheet, with a column for each value."""
        name = "-".join(filter(None, ["perch", query.site, query.device, query.station]))
        saved = {"content-disposition": f'attachment; filename="{name}.csv"'}
        pieces = records_csv(fleet.engine, query)
        return StreamingResponse(pieces, media_type="text/csv", headers=saved)

    @routes.get("/set-aside", response_model=Page[shapes.SetAside])
    def list_set_aside(query: Annotated[Paging, Query()]) -> Json:
        """The newest 1,000 messages that could not be stored, oldest first."""
        later = select(set_aside).where(set_aside.c.id > query.after_id())
        with fleet.engine.connect() as connection:
            rows = connection.execute(later.order_by(set_aside.c.id).limit(query.limit + 1)).all()
        return _page(rows, query, set_aside_item, "id")


def set_aside_item(row: Row[Any]) -> Values:
    return {
        "time": iso(row.received_at),
        "topic": row.topic,
        "reason": row.reason,
        "size": row.size,
        "first_bytes": row.first_bytes.decode(errors="backslashreplace"),
    }


def _page(
    rows: Sequence[Row[Any]], query: Paging, item: Callable[[Row[Any]], Values], *place: str
) -> Json:
    """`rows` has one more than the limit if there is a next page."""
    shown = rows[: query.limit]
    cursor = cursor_at(*(getattr(shown[-1], n) for n in place)) if rows[query.limit :] else None
    return Json({"items": [item(row) for row in shown], "next": cursor})


def _plain(row: Row[Any]) -> Values:
    # orjson takes no subclass of str as a key, and a column's name is one.
    return {str(name): value for name, value in row._mapping.items()}
