"""The locks that a running service holds on its database."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Connection, Engine, func, select

from edge.errors import PerchError

# On PostgreSQL, the collector that leads holds it.
LEADER_LOCK = 0x7065726369


@contextmanager
def sole_use(engine: Engine) -> Iterator[None]:
    """Raises PerchError if another service has this SQLite file."""
    if engine.dialect.name != "sqlite":
        yield
        return
    with Path(f"{engine.url.database}.lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise PerchError(
                f"{engine.url.database}: another 'perch fleet serve' is using it; "
                "stop that one, or use PostgreSQL for several collectors"
            ) from None
        yield


def is_served(connection: Connection) -> bool:
    if connection.dialect.name != "sqlite":
        return not connection.scalar(select(func.pg_try_advisory_xact_lock(LEADER_LOCK)))
    try:
        with sole_use(connection.engine):
            return False
    except PerchError:
        return True
