"""Deletes old records. The ledger still names them, so none is asked for or stored again."""

from collections.abc import Iterator

from sqlalchemy import ColumnElement, Connection, Engine, func, select

from edge.fleet.api.contexts import spans
from edge.fleet.api.history import newest_id
from edge.fleet.database import writing
from edge.fleet.tables import peaks, records, stations

# The collector waits while a batch is deleted.
_BATCH = 5000


def count_old(engine: Engine, before: float) -> int:
    with engine.connect() as connection:
        old = _conditions(connection, before)
        return connection.execute(select(func.count(records.c.id)).where(*old)).scalar_one()


def prune(engine: Engine, before: float) -> Iterator[int]:
    """Yields how many each batch held. It can be dropped at any point."""
    with engine.connect() as connection:
        old = _conditions(connection, before)
    reached = 0
    while True:
        with engine.connect() as connection:
            found = select(records.c.id).where(records.c.id > reached, *old)
            ids = connection.scalars(found.order_by(records.c.id).limit(_BATCH)).all()
        if not ids:
            break
        with writing(engine) as connection:
            batch = records.delete().where(records.c.id.between(ids[0], ids[-1]), *old)
            deleted = connection.execute(batch).rowcount
        reached = ids[-1]
        yield deleted
    with writing(engine) as connection:
        is_held = select(records.c.id).filter_by(id=spans.c.last_id).exists()
        connection.execute(spans.delete().where(~is_held))
        ends_held = select(records.c.id).filter_by(id=peaks.c.last_id).exists()
        connection.execute(peaks.delete().where(peaks.c.latest < before, ~ends_held))


def _conditions(connection: Connection, before: float) -> list[ColumnElement[bool]]:
    """Old by the fleet's clock as well as by its own, for a device's can say 1970."""
    return [
        # The next id follows the highest that is held, and a cursor must never meet one twice.
        records.c.id < newest_id(connection),
        records.c.received_at < before,
        records.c.time < before,
        records.c.id.not_in(select(stations.c.record_id)),
    ]
