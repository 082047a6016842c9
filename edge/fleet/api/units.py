"""The fleet's units, each with what it needs."""

from collections import Counter
from collections.abc import Sequence
from itertools import starmap
from operator import itemgetter
from typing import Any, Literal, NamedTuple

import orjson
from pydantic import Field
from sqlalchemy import Connection, Row, Select, case, select, tuple_
from starlette.exceptions import HTTPException

from edge.fleet.api.health import (
    CONCERNS,
    UNSENT,
    WITHDRAWN,
    Condition,
    bit_of,
    concerns,
    named,
)
from edge.fleet.api.parameters import OfUnits
from edge.fleet.api.times import iso
from edge.fleet.presence import is_offline
from edge.fleet.tables import devices, gaps
from edge.fleet.unit import Unit
from edge.formats.records import Values

_MOST_GAPS = 200


_ATTENTIONS = ("any", *CONCERNS)


class OfConcern(OfUnits):
    attention: Literal[_ATTENTIONS] | None = Field(  # type: ignore[valid-type]
        None, description="Only the units with this concern"
    )


class Ranked(NamedTuple):
    site: str
    device: str
    bits: int


def rank(connection: Connection, now: float, *narrowed: Condition) -> list[Ranked]:
    """Every unit in service, with its concerns: the worst first, and then by name."""
    units, bits = concerns(now, *narrowed)
    query = select(devices.c.site, devices.c.device, bits).select_from(units)
    query = query.where(~WITHDRAWN, *narrowed).order_by(devices.c.device, devices.c.site)
    return sorted(starmap(Ranked, connection.execute(query).all()), key=itemgetter(2), reverse=True)


def having(ranked: list[Ranked], concern: str | None) -> list[Ranked]:
    mask = bit_of(concern) if concern in CONCERNS else -1
    return [unit for unit in ranked if unit.bits & mask] if concern else ranked


def counts(ranked: list[Ranked]) -> dict[str, int]:
    kinds = Counter(unit.bits for unit in ranked)
    return {name: sum(n for bits, n in kinds.items() if bits & bit_of(name)) for name in CONCERNS}


def conditions_of(wanted: OfUnits) -> list[Condition]:
    return [
        devices.c[name] == given for name in ("site", "device") if (given := getattr(wanted, name))
    ]


def units_named(connection: Connection, now: float, units: Sequence[Unit]) -> list[Row[Any]]:
    narrowed = devices.c.device.in_({unit.device for unit in units})
    found = {(row.site, row.device): row for row in connection.execute(_rows(now, narrowed))}
    return [found[unit] for unit in units if unit in found]


def one_unit(connection: Connection, now: float, unit: Unit) -> Row[Any]:
    if not (found := units_named(connection, now, [unit])):
        raise HTTPException(404, f"the fleet has not heard of {unit}")
    return found[0]


def names_after(
    connection: Connection, wanted: OfUnits, after: Sequence[str], limit: int
) -> list[Unit]:
    query = select(devices.c.site, devices.c.device).where(*conditions_of(wanted))
    query = query.where(tuple_(devices.c.device, devices.c.site) > tuple(after))
    rows = connection.execute(query.order_by(devices.c.device, devices.c.site).limit(limit))
    return [Unit(*row) for row in rows]


def gaps_of(connection: Connection, unit: Unit) -> Sequence[Row[Any]]:
    own = select(*gaps.c["state", "store", "from_seq", "to_seq", "reason"]).filter_by(
        **unit._asdict()
    )
    own = own.where(gaps.c.state != "doubt").order_by(gaps.c.from_seq.desc())
    return connection.execute(own.limit(_MOST_GAPS)).all()


def item(row: Row[Any]) -> Values:
    return {
        "device": row.device,
        "site": row.site,
        "online": not row.offline,
        "last_seen": iso(row.seen_at),
        "attention": named(row.bits),
        "in_service": not row.withdrawn,
        "unsent": row.unsent,
        "missing": row.missing,
        "lost": row.lost,
        "set_aside": row.set_aside,
        "status": row.status and orjson.Fragment(row.status),
    }


def _rows(now: float, narrowed: Condition) -> Select[Any]:
    units, bits = concerns(now, narrowed)
    judged: dict[str, Any] = {
        "bits": case((WITHDRAWN, 0), else_=bits),
        "offline": is_offline(now),
        "withdrawn": WITHDRAWN,
        "unsent": UNSENT,
    }
    columns = (column.label(name) for name, column in judged.items())
    return select(devices, *columns).select_from(units).where(narrowed)
