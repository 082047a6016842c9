"""The fleet's stations, each with its newest reading and what that is worth now."""

from collections.abc import Sequence
from typing import Any

import orjson
from pydantic import Field
from sqlalchemy import ColumnElement, Connection, Row, Select, select, tuple_
from starlette.exceptions import HTTPException

from edge.fleet.api.contexts import has_context
from edge.fleet.api.health import (
    DRIFTING,
    IN_SETTINGS,
    STATIONS,
    VALID_FOR_S,
    WITHDRAWN,
    Condition,
    is_blind,
    standing,
)
from edge.fleet.api.notes import station_notes
from edge.fleet.api.parameters import OfUnits, Pairs, Word
from edge.fleet.api.times import iso
from edge.fleet.api.units import conditions_of
from edge.fleet.tables import records, stations
from edge.fleet.unit import Unit
from edge.formats.records import Values

NAMES = (stations.c.device, stations.c.site, stations.c.station)
IN_SERVICE = (IN_SETTINGS, ~WITHDRAWN)


class OfStations(OfUnits):
    task: Word | None = Field(None, description="`fill`, `size`, `defect` or `sort`")
    context: Pairs


def in_service(connection: Connection, wanted: OfStations, *columns: Any) -> Select[Any]:
    """Context is that of the newest reading."""
    conditions = conditions_of(wanted) + has_context(connection, stations.c.context, wanted.context)
    conditions += [stations.c.task == wanted.task] if wanted.task else []
    return select(*columns).select_from(STATIONS).where(*IN_SERVICE, *conditions)


def page_of(
    connection: Connection,
    now: float,
    names: Select[Any],
    order: Sequence[ColumnElement[Any]] = (),
    limit: int | None = None,
    offset: int = 0,
) -> list[Row[Any]]:
    """All that is known of the stations that `names` selects. Only those on the page are read."""
    chosen = connection.execute(names.order_by(*order, *NAMES).limit(limit).offset(offset)).all()
    rows = of_devices(connection, now, {name.device for name in chosen})
    found = {(row.device, row.site, row.station): row for row in rows}
    return [found[tuple(name)] for name in chosen]


def of_devices(connection: Connection, now: float, names: set[str]) -> Sequence[Row[Any]]:
    """At any site, and also those that are no longer in service."""
    return _read(connection, now, stations.c.device.in_(names))


def following(after: Sequence[str]) -> Condition:
    return tuple_(*NAMES) > tuple(after)


def one_station(connection: Connection, now: float, unit: Unit, station: str) -> Row[Any]:
    if not (found := _read(connection, now, tuple_(*NAMES) == (unit.device, unit.site, station))):
        raise HTTPException(404, f"the fleet has no reading of {unit}/{station}")
    return found[0]


def alarms_of(row: Row[Any]) -> list[str]:
    return row.alarms.split(",") if row.alarms else []


def item(row: Row[Any]) -> Values:
    reading = orjson.loads(row.body)
    return {
        "device": row.device,
        "site": row.site,
        "station": row.station,
        "title": row.title,
        "task": row.task,
        "model": row.model,
        "status": row.standing,
        "reason": row.reason,
        "time": iso(row.time),
        "valid_for_s": row.valid_for_s,
        "values": reading.get("values") if row.standing == "ok" else None,
        "alarms": alarms_of(row),
        "context": reading.get("context", {}),
        "uncertain_pct": round(100 * row.uncertain_share),
    }


def _read(connection: Connection, now: float, condition: Condition) -> Sequence[Row[Any]]:
    query = select(
        stations,
        station_notes.c.title,
        standing(now).label("standing"),
        VALID_FOR_S.label("valid_for_s"),
        IN_SETTINGS.label("in_settings"),
        is_blind(now).label("blind"),
        DRIFTING.label("drifting"),
        select(records.c.body).filter_by(id=stations.c.record_id).scalar_subquery().label("body"),
    )
    return connection.execute(query.select_from(STATIONS).where(condition).order_by(*NAMES)).all()
