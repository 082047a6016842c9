"""The names, types and units of a station's values, as its task declares them."""

from collections.abc import Iterable
from typing import NamedTuple

import orjson
from sqlalchemy import BigInteger, Column, Connection, Table, Text, or_, select

from edge.fleet.charted import HEADLINES
from edge.fleet.collector.messages import Record
from edge.fleet.database import KEY, insert, metadata
from edge.fleet.loose import as_list, as_mapping, as_text
from edge.fleet.unit import Unit
from edge.formats.records import Values

# The values of each station's newest `described` event.
descriptions = Table(
    "descriptions",
    metadata,
    Column("device", KEY, primary_key=True),
    Column("site", KEY, primary_key=True),
    Column("station", KEY, primary_key=True),
    Column("store", KEY, nullable=False),
    Column("seq", BigInteger, nullable=False),
    Column("described", Text, nullable=False),
)

_TYPES = {
    bool: "boolean",
    # A reading cannot tell that a whole number will always be one.
    int: "number",
    float: "number",
    str: "string",
    list: "array",
    dict: "object",
}


class Spec(NamedTuple):
    name: str
    type: str
    unit: str | None = None
    description: str | None = None


_UNITS = {headline.name: headline.unit for headline in HEADLINES.values()}


def note_descriptions(connection: Connection, records: Iterable[Record]) -> None:
    rows = [
        {
            "device": record.device,
            "site": record.site,
            "station": record.station,
            "store": record.data["store"],
            "seq": record.data["seq"],
            "described": orjson.dumps(record.data.get("values")).decode(),
        }
        for record in records
        if record.event == "described"
    ]
    if rows:
        adding = insert(connection, descriptions)
        old, new = descriptions.c, adding.excluded
        replacing = adding.on_conflict_do_update(
            index_elements=descriptions.primary_key,
            set_={name: new[name] for name in ("store", "seq", "described")},
            where=or_(new.store != old.store, new.seq > old.seq),
        )
        connection.execute(replacing, rows)


def described(connection: Connection, unit: Unit, station: str) -> str | None:
    own = select(descriptions.c.described).filter_by(**unit._asdict(), station=station)
    return connection.scalar(own)


def specs_of(description: str | None, task: str | None, readings: Iterable[Values]) -> list[Spec]:
    """What `description` declares for the task, and then whatever else the readings hold."""
    declared = as_mapping(orjson.loads(description or "{}"))
    listed = as_list(declared.get("values")) if declared.get("task") == task else []
    specs = {
        name: Spec(name, one["type"], as_text(one.get("unit")), as_text(one.get("description")))
        for one in map(as_mapping, listed)
        if (name := as_text(one.get("name"))) and one.get("type") in ("integer", *_TYPES.values())
    }
    for reading in readings:
        for name, value in as_mapping(reading.get("values")).items():
            if value is not None and name not in specs:
                specs[name] = Spec(name, _TYPES[type(value)], _UNITS.get(name))
    return list(specs.values())
