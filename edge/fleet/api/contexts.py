"""Which stations have measured under which plant context, such as an order, and when."""

from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Column,
    ColumnElement,
    Connection,
    Double,
    Index,
    Row,
    Table,
    cast,
    select,
    type_coerce,
)

from edge.fleet.collector import bulk
from edge.fleet.collector.messages import Record
from edge.fleet.database import KEY, is_sqlite, metadata
from edge.fleet.unit import Unit
from edge.formats.records import Values

# From the first to the last reading with one key's text. Others can lie between.
spans = Table(
    "context_spans",
    metadata,
    # The four columns below as one text, so that a batch finds its rows with one IN.
    Column("key", KEY, primary_key=True),
    Column("pair", KEY, nullable=False),
    Column("device", KEY, nullable=False),
    Column("site", KEY, nullable=False),
    Column("station", KEY, nullable=False),
    Column("first_id", BigInteger, nullable=False),
    Column("last_id", BigInteger, nullable=False),
    Column("first_time", Double, nullable=False),
    Column("last_time", Double, nullable=False),
    Column("readings", BigInteger, nullable=False),
    Index("contexts_of_station", "device", "site", "station", "first_id"),
    Index("contexts_by_pair", "pair", "first_id"),
    Index("contexts_in_order", "first_id"),
)


def span_key(unit: tuple[str, str], station: str, pair: str) -> str:
    return "/".join((*unit, station, pair))


def note_contexts(connection: Connection, records: Iterable[Record]) -> None:
    found = [
        (span_key((record.site, record.device), record.station, pair), pair, record)
        for record in records
        for pair in pairs_of(record.data)
    ]
    names = [str(column.name) for column in spans.c]
    known = bulk.rows_with(connection, select(spans), spans.c.key, (key for key, *_ in found))
    rows = {row[0]: dict(zip(names, row, strict=True)) for row in known}
    for key, pair, record in found:
        if (row := rows.get(key)) is None:
            place = (key, pair, record.device, record.site, record.station)
            extent = (record.id, record.id, record.time, record.time, 0)
            row = rows[key] = dict(zip(names, place + extent, strict=True))
        row["last_id"] = record.id
        row["first_time"] = min(row["first_time"], record.time)
        row["last_time"] = max(row["last_time"], record.time)
        row["readings"] += 1
    bulk.put(connection, spans, rows.values())


def pairs_of(record: Values) -> list[str]:
    return [f"{name}:{text}" for name, text in record.get("context", {}).items()]


def has_context(
    connection: Connection, text: ColumnElement[str], pairs: Sequence[str], *path: str
) -> list[ColumnElement[bool]]:
    """Conditions that the JSON in `text` holds each pair, under `path`."""
    document = (type_coerce if is_sqlite(connection.engine) else cast)(text, JSON)
    split = (pair.partition(":") for pair in pairs)
    places = (((*path, name), wanted) for name, _, wanted in split)
    return [document[place].as_string() == wanted for place, wanted in places]


def newest_spans(
    connection: Connection, unit: Unit, station: str, limit: int
) -> Sequence[Row[Any]]:
    own = select(spans).filter_by(**unit._asdict(), station=station)
    return connection.execute(own.order_by(spans.c.first_id.desc()).limit(limit)).all()
