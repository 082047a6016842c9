"""Pages through the stored records. A page is empty only if no match is left."""

import time
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

import orjson
from sqlalchemy import ColumnElement, Connection, Engine, Row, func, select

from edge.fleet.api.contexts import has_context, spans
from edge.fleet.api.health import Condition
from edge.fleet.api.parameters import OfRecords
from edge.fleet.api.times import iso
from edge.fleet.backups.succession import lineage
from edge.fleet.collector import ranges
from edge.fleet.database import prefer_index_order
from edge.fleet.hours import ids_between
from edge.fleet.tables import NOT_OK, devices, leading, records
from edge.fleet.unit import Unit
from edge.formats.records import Values

# So many records are looked through at a time. It doubles while none of them matches.
_STRIDE, _LONGEST_STRIDE = 5000, 160_000
# After this time, a page that has a match ends short.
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

    indexed: list[Condition]
    order: list[ColumnElement[Any]]
    conditions: list[Condition]


def find(connection: Connection, wanted: OfRecords, after: int, limit: int) -> Found:
    """The next matches after an id, in the order of their arrival."""
    prefer_index_order(connection)
    newest = newest_id(connection)
    left = ranges.within([[after + 1, newest]], _candidates(connection, wanted, newest))
    tracks, conditions = _tracks(connection, wanted), _conditions(connection, wanted)
    stride, deadline = _STRIDE, time.monotonic() + _SEARCH_S
    rows: list[Row[Any]] = []
    for first, last in left:
        reached = first - 1
        while reached < last:
            if rows and time.monotonic() > deadline:
                return Found(rows, reached, True)
            horizon = min(_horizon(connection, track, reached, last, stride) for track in tracks)
            for track in tracks:
                query = _along(track, reached, horizon, _COLUMNS).where(*track.conditions)
                rows += connection.execute(query.where(*conditions).limit(limit + 1)).all()
            rows.sort(key=itemgetter(0))
            if len(rows) > limit:
                return Found(rows[:limit], rows[limit - 1].id, True)
            reached, stride = horizon, stride if rows else min(2 * stride, _LONGEST_STRIDE)
    return Found(rows, max(after, newest), False)


def walk(engine: Engine, wanted: OfRecords, last_id: int) -> Iterator[Sequence[Any]]:
    """All matches up to an id. No connection is held while the reader is slow."""
    found = Found([], 0, True)
    while found.more and found.reached < last_id:
        with engine.connect() as connection:
            found = find(connection, wanted, found.reached, _STRIDE)
        yield from found.rows[: bisect_right(found.rows, last_id, key=itemgetter(0))]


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
        if keys := station or ({"site": wanted.site} if wanted.site else {}):
            return [_track(keys, at_site)]
        return [_Track(_rare(wanted)[:1], [records.c.id], [])]
    tracks = [_track({"device": wanted.device, **station}, at_site)]
    earlier = (unit for unit in _units(connection, wanted) if unit.device != wanted.device)
    return tracks + [
        _track({"device": unit.device, **station}, [_site == unit.site]) for unit in earlier
    ]


def _track(keys: dict[str, str], conditions: list[Condition]) -> _Track:
    (first, text), *others = ((records.c[name], text) for name, text in keys.items())
    indexed = [leading(first, text), *(column == text for column, text in others)]
    return _Track(indexed, [first, records.c.id], conditions)


def _rare(wanted: OfRecords) -> list[Condition]:
    """Conditions that have a partial index."""
    events = [records.c.event.is_not(None)] if wanted.kind == "event" or wanted.event else []
    return events + ([NOT_OK] if wanted.status not in (None, "ok") else [])


def _units(connection: Connection, wanted: OfRecords) -> set[Unit]:
    """The units of that name, and all that they have replaced."""
    sites = connection.scalars(select(devices.c.site).filter_by(device=wanted.device)).all()
    named = (Unit(site, wanted.device or "") for site in ([wanted.site] if wanted.site else sites))
    return {unit for heir in named for unit in lineage(connection, heir)}


def _conditions(connection: Connection, wanted: OfRecords) -> list[Condition]:
    conditions = _rare(wanted) + has_context(connection, records.c.body, wanted.context, "context")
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


def _candidates(connection: Connection, wanted: OfRecords, newest: int) -> ranges.Ranges:
    """The ids among which all matches lie."""
    ids = [[1, newest]]
    if wanted.since or wanted.until:
        since, until = (end.timestamp() if end else None for end in (wanted.since, wanted.until))
        ids = ids_between(connection, since, until)
    for pair in wanted.context:
        extent = select(func.min(spans.c.first_id), func.max(spans.c.last_id))
        low, high = connection.execute(extent.where(spans.c.pair == pair)).one()
        ids = ranges.within(ids, [[low, high]] if low else [])
    return ids


def _horizon(connection: Connection, track: _Track, after: int, last: int, stride: int) -> int:
    query = _along(track, after, last, [records.c.id]).offset(stride - 1).limit(1)
    return connection.scalar(query) or last


def _along(track: _Track, after: int, last: int, columns: Any) -> Any:
    query = select(*columns).where(records.c.id > after, records.c.id <= last)
    return query.where(*track.indexed).order_by(*track.order)
