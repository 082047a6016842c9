"""Where each hour lies among the records, so that a query by time can skip all others."""

from collections.abc import Iterable, Sequence

from sqlalchemy import BigInteger, ColumnElement, Connection, case, cast, func, select

from edge.fleet.collector import ranges
from edge.fleet.collector.messages import Record
from edge.fleet.database import insert
from edge.fleet.tables import hours, records

_HOUR_S = 3600


def note_hours(connection: Connection, new: Sequence[Record]) -> None:
    firsts = {int(record.time // _HOUR_S): record.id for record in reversed(new)}
    lasts = {int(record.time // _HOUR_S): record.id for record in new}
    _widen(connection, ((hour, firsts[hour], lasts[hour]) for hour in firsts))


def note_moved(
    connection: Connection, new_time: ColumnElement[float], *conditions: ColumnElement[bool]
) -> None:
    """For the stored records that meet the conditions, and are about to get another time."""
    hour = cast(func.floor(new_time / _HOUR_S), BigInteger).label("hour")
    extents = select(hour, func.min(records.c.id), func.max(records.c.id)).where(*conditions)
    _widen(connection, connection.execute(extents.group_by("hour")).all())


def ids_between(connection: Connection, since: float | None, until: float | None) -> ranges.Ranges:
    """They include every record of that time."""
    query = select(hours.c.first_id, hours.c.last_id)
    if since is not None:
        query = query.where(hours.c.hour >= int(since // _HOUR_S))
    if until is not None:
        query = query.where(hours.c.hour <= int(until // _HOUR_S))
    return ranges.union(connection.execute(query).all())


def _widen(connection: Connection, extents: Iterable[Sequence[int]]) -> None:
    adding = insert(connection, hours)
    old, new = hours.c, adding.excluded
    wider = {
        "first_id": case((new.first_id < old.first_id, new.first_id), else_=old.first_id),
        "last_id": case((new.last_id > old.last_id, new.last_id), else_=old.last_id),
    }
    rows = [dict(zip(hours.c.keys(), extent, strict=True)) for extent in extents]
    connection.execute(adding.on_conflict_do_update(index_elements=["hour"], set_=wider), rows)
