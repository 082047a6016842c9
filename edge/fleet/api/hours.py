"""Where each hour begins among the records, so that a query by time can skip all before it."""

from collections.abc import Sequence

from sqlalchemy import BigInteger, Column, Connection, Table, func, select

from edge import clock
from edge.fleet.collector.messages import Record
from edge.fleet.database import insert, metadata

# A record counts for the later of its time and its arrival. No correction moves it past both.
hours = Table(
    "record_hours",
    metadata,
    Column("hour", BigInteger, primary_key=True, autoincrement=False),
    Column("first_id", BigInteger, nullable=False),
)

_HOUR_S = 3600


def note_hours(connection: Connection, records: Sequence[Record]) -> None:
    now = clock.now().unix_s
    firsts = {int(max(record.time, now) // _HOUR_S): record.id for record in reversed(records)}
    rows = [{"hour": hour, "first_id": first_id} for hour, first_id in firsts.items()]
    connection.execute(insert(connection, hours).on_conflict_do_nothing(), rows)


def first_id_since(connection: Connection, unix_s: float) -> int | None:
    """No record before it has this time or a later one. None if no record has."""
    later = hours.c.hour >= int(unix_s // _HOUR_S)
    return connection.scalar(select(func.min(hours.c.first_id)).where(later))
