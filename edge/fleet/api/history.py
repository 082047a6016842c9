"""Pages through the stored records. A call's work is bounded, whatever its filters."""

import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import orjson
from sqlalchemy import ColumnElement, Connection, Engine, Row, func, select

from edge.fleet.api.contexts import has_context, spans
from edge.fleet.api.health import Condition
from edge.fleet.api.hours import first_id_since
from edge.fleet.api.parameters import MOST_ITEMS, OfRecords
from edge.fleet.api.times import iso
from edge.fleet.backups.succession import lineage
from edge.fleet.tables import devices, records
from edge.fleet.unit import Unit
from edge.formats.records import Values

# So many records are looked through at a time, and for so long, before a page ends short.
_STRIDE = 5000
_SEARCH_S = 0.08

_COLUMNS = records.c["id", "site", "device", "station", "time", "clock", "body"]
# As expressions, these two cannot draw the planner away from the index that bounds the work.
_site: ColumnElement[str] = records.c.site + ""
_time: ColumnElement[float] = records.c.time + 0


class Found(NamedTuple):
    """Every match up to the id `reached` has been given. `more` says that others may follow."""

    rows: list[Row[Any]]
    reached: int
    more: bool


class _Track(NamedTuple):
    """Records that one index holds in the order of their ids, and what else they must meet."""

    keys: dict[str, str]
    conditions: list[Condition]


def find(connection: Connection, wanted: OfRecords, after: int, limit: int) -> Found:
    """The next matches after an id, in the order of their arrival."""
    newest = newest_id(connection)
    first, last = _bounds(connection, wanted, newest)
    tracks, conditions = _tracks(connection, wanted), _conditions(connection, wanted)
    reached, deadline = max(after, first - 1), time.monotonic() + _SEARCH_S
    rows: list[Row[Any]] = []
    while reached < last:
        horizon = min(_horizon(connection, track, reached, last) for track in tracks)
        for track in tracks:
            query = _along(track, reached, horizon, _COLUMNS).where(*track.conditions, *conditions)
            rows += connection.execute(query.limit(limit + 1))
        rows.sort(key=lambda row: row.id)
        if len(rows) > limit:
            return Found(rows[:limit], rows[limit - 1].id, True)
        reached = horizon
        if reached < last and time.monotonic() > deadline:
            return Found(rows, reached, True)
    return Found(rows, max(after, newest), False)


def walk(engine: Engine, wanted: OfRecords, last_id: int) -> Iterator[Row[Any]]:
    """All matches up to an id. No connection is held while the reader is slow."""
    found = Found([], 0, True)
    while found.more and found.reached < last_id:
        with engine.connect() as connection:
            found = find(connection, wanted, found.reached, MOST_ITEMS)
        yield from (row for row in found.rows if row.id <= last_id)


def newest_id(connection: Connection) -> int:
    return connection.scalar(select(func.max(records.c.id))) or 0


def item(row: Row[Any]) -> Values | orjson.Fragment:
    """The record as its device sent it, and any corrected time."""
    if row.clock == "corrected":
        return orjson.loads(row.body) | {"corrected_time": iso(row.time)}
    return orjson.Fragment(row.body)


def _tracks(connection: Connection, wanted: OfRecords) -> list[_Track]:
    station = {"station": wanted.station} if wanted.station else {}
    at_site = [_site == wanted.site] if wanted.site else []
    if not wanted.device:
        site = {"site": wanted.site} if wanted.site else {}
        return [_Track(station or site, at_site)]
    tracks = [_Track({"device": wanted.device, **station}, at_site)]
    earlier = (unit for unit in _units(connection, wanted) if unit.device != wanted.device)
    return tracks + [
        _Track({"device": unit.device, **station}, [_site == unit.site]) for unit in earlier
    ]


def _units(connection: Connection, wanted: OfRecords) -> set[Unit]:
    """The units of that name, and all that they have replaced."""
    sites = connection.scalars(select(devices.c.site).filter_by(device=wanted.device)).all()
    named = (Unit(site, wanted.device or "") for site in ([wanted.site] if wanted.site else sites))
    return {unit for heir in named for unit in lineage(connection, heir)}


def _conditions(connection: Connection, wanted: OfRecords) -> list[Condition]:
    conditions = has_context(connection, records.c.body, wanted.context, "context")
    if wanted.kind == "event" or wanted.event:
        conditions.append(records.c.event.is_not(None))
    if wanted.kind == "reading":
        conditions.append(records.c.event.is_(None))
    if wanted.event:
        conditions.append(records.c.event == wanted.event)
    if wanted.status:
        conditions.append(records.c.status == wanted.status)
    if wanted.since:
        conditions.append(wanted.since.timestamp() <= _time)
    if wanted.until:
        conditions.append(wanted.until.timestamp() > _time)
    return conditions


def _bounds(connection: Connection, wanted: OfRecords, newest: int) -> tuple[int, int]:
    """The ids between which all matches lie."""
    first, last = 1, newest
    if wanted.since:
        first = first_id_since(connection, wanted.since.timestamp()) or newest + 1
    for pair in wanted.context:
        extent = select(func.min(spans.c.first_id), func.max(spans.c.last_id))
        low, high = connection.execute(extent.where(spans.c.pair == pair)).one()
        first, last = max(first, low or 0), min(last, high or 0)
    return first, last


def _horizon(connection: Connection, track: _Track, after: int, last: int) -> int:
    query = _along(track, after, last, [records.c.id]).offset(_STRIDE).limit(1)
    return connection.scalar(query) or last


def _along(track: _Track, after: int, last: int, columns: Any) -> Any:
    query = select(*columns).where(records.c.id > after, records.c.id <= last)
    # With a plain `=`, PostgreSQL would look for a busy device's records among everybody's.
    leading = [records.c[name] for name in track.keys][:1]
    query = query.where(*(column.in_([track.keys[column.name]] * 2) for column in leading))
    others = dict(list(track.keys.items())[1:])
    return query.filter_by(**others).order_by(*leading, records.c.id)
