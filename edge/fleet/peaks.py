"""The lowest and highest readings of a station, so that a chart of a long period misses none.

A duty of the service notes them for each full block of a station's records. A chart reads the
blocks that lie wholly in its period, and the records themselves where no such block covers them.
"""

from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter
from threading import Event
from typing import Any, NamedTuple

import orjson
from sqlalchemy import Connection, Engine, Select, func, select

from edge.fleet.charted import VALUE_NAMES
from edge.fleet.collector import bulk
from edge.fleet.context import Fleet
from edge.fleet.database import prefer_index_order, writing
from edge.fleet.loose import as_mapping, as_number
from edge.fleet.tables import boots, leading, peaks, records, same_station, stations
from edge.formats.records import Values

# A value's name, the time of its reading, and the value.
Point = tuple[str, float, float]

_BLOCK = 200
_BLOCKS_AT_ONCE = 25
_EVERY_S = 600.0
_READ = records.c["id", "time", "body"]


class Station(NamedTuple):
    site: str
    device: str
    station: str


def duty(fleet: Fleet, stopping: Event) -> None:
    while not stopping.is_set():
        note_peaks(fleet.engine, stopping)
        stopping.wait(_EVERY_S)


def note_peaks(engine: Engine, stopping: Event) -> None:
    """Add a row for each block that has filled."""
    noted = select(func.coalesce(func.max(peaks.c.last_id), 0)).where(same_station(peaks, stations))
    later = _later(
        stations.c.device, stations.c.station, noted.correlate(stations).scalar_subquery()
    )
    is_due = later.offset(_BLOCK - 1).limit(1).scalar_subquery().is_not(None)
    with engine.connect() as connection:
        prefer_index_order(connection)
        due = connection.execute(select(*stations.c[Station._fields]).where(is_due)).all()
    for station in map(Station._make, due):
        while not stopping.is_set() and _note_blocks(engine, station):
            pass


def points_between(
    connection: Connection,
    station: Station,
    period: tuple[float, float],
    context: Values,
    most_read: int,
) -> Iterator[Point]:
    """Of the `ok` readings with this context. Past `most_read` records, only each block's peaks."""
    (since, until), names = period, station._asdict()
    inside = (
        select(*_READ).filter_by(**names).where(records.c.time >= since, records.c.time < until)
    )
    if (
        connection.scalar(inside.with_only_columns(records.c.time).offset(most_read).limit(1))
        is None
    ):
        yield from _points(connection.execute(inside).all(), context)
        return
    prefer_index_order(connection)
    # First, so that a block which is noted meanwhile is read twice rather than not at all.
    unnoted = [_after(station, _last_noted(connection, station))]
    blocks = select(*peaks.c["first_id", "last_id", "earliest", "latest", "points"])
    blocks = blocks.filter_by(**names).where(peaks.c.latest >= since, peaks.c.earliest < until)
    for first_id, last_id, earliest, latest, text in connection.execute(blocks).all():
        if since <= earliest and latest < until:
            for its_context, points in orjson.loads(text):
                if context.items() <= its_context.items():
                    yield from points
        else:
            unnoted.append(_after(station, first_id - 1).where(records.c.id <= last_id))
    # As an expression, the time cannot draw the planner to its index.
    in_period = records.c.time + 0 >= since, records.c.time + 0 < until
    for query in unnoted:
        yield from _points(connection.execute(query.where(*in_period)).all(), context)


def lowest_and_highest(points: Sequence[Point]) -> set[Point]:
    return {min(points, key=itemgetter(2)), max(points, key=itemgetter(2))}


def _note_blocks(engine: Engine, station: Station) -> bool:
    """Returns whether more may be due."""
    corrections = select(func.count()).select_from(boots)
    corrections = corrections.filter_by(site=station.site, device=station.device)
    with engine.connect() as connection:
        prefer_index_order(connection)
        before = connection.scalar(corrections)
        query = _after(station, _last_noted(connection, station))
        rows = connection.execute(query.limit(_BLOCK * _BLOCKS_AT_ONCE)).all()
    ends = range(_BLOCK, len(rows) + 1, _BLOCK)
    blocks = [station._asdict() | _block(rows[end - _BLOCK : end]) for end in ends]
    if not blocks:
        return False
    with writing(engine) as connection:
        # Otherwise the collector has corrected their times since they were read.
        if connection.scalar(corrections) == before:
            bulk.put(connection, peaks, blocks)
    return len(blocks) == _BLOCKS_AT_ONCE


def _block(rows: Sequence[Any]) -> dict[str, Any]:
    groups: dict[tuple[Any, ...], dict[str, list[Point]]] = {}
    for context, points in _readings(rows):
        by_name = groups.setdefault(tuple(context.items()), {})
        for point in points:
            by_name.setdefault(point[0], []).append(point)
    kept = [
        (dict(context), [p for points in by_name.values() for p in lowest_and_highest(points)])
        for context, by_name in groups.items()
    ]
    times = [time for _, time, _ in rows]
    extent = {"first_id": rows[0].id, "last_id": rows[-1].id}
    return extent | {
        "earliest": min(times),
        "latest": max(times),
        "points": orjson.dumps(kept).decode(),
    }


def _points(rows: Iterable[Any], context: Values) -> Iterator[Point]:
    for its_context, points in _readings(rows):
        if context.items() <= its_context.items():
            yield from points


def _readings(rows: Iterable[Any]) -> Iterator[tuple[Values, list[Point]]]:
    """The context and the points of each `ok` reading."""
    for _, time, body in rows:
        record = orjson.loads(body)
        if record["kind"] == "reading" and record.get("status") == "ok":
            values = as_mapping(record.get("values"))
            numbers = (
                (n, as_number(values.get(n))) for n in VALUE_NAMES.get(record.get("task"), ())
            )
            yield record.get("context", {}), [(n, time, y) for n, y in numbers if y is not None]


def _last_noted(connection: Connection, station: Station) -> int:
    return connection.scalar(select(func.max(peaks.c.last_id)).filter_by(**station._asdict())) or 0


def _after(station: Station, record_id: int) -> Select[Any]:
    query = _later(station.device, station.station, record_id).with_only_columns(*_READ)
    return query.where(records.c.site + "" == station.site)


def _later(device: Any, station: Any, record_id: Any) -> Select[Any]:
    """Ids along the index `records_of_station`, which lacks the site."""
    query = select(records.c.id).where(leading(records.c.device, device))
    query = query.where(records.c.station == station, records.c.id > record_id)
    return query.order_by(records.c.device, records.c.id)
