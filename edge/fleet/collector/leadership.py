"""Runs the duties on one of several collectors, and on another when that one is gone."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from threading import Event, Thread

from sqlalchemy import Engine, func, select
from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from edge.errors import PerchError
from edge.fleet.database import cause, is_sqlite
from edge.fleet.locks import LEADER_LOCK

Duty = Callable[[Event], None]

_CHECK_EVERY_S = 1.0
_RESTART_AFTER_S = 2.0
_DUTY_STOP_S = 5.0

log = logging.getLogger(__name__)


def lead(engine: Engine, duties: Sequence[Duty], stopping: Event) -> None:
    """Returns once `stopping` is set."""
    if is_sqlite(engine):
        with _on_duty(duties):
            stopping.wait()
    while not stopping.is_set():
        try:
            _lead_if_free(engine, duties, stopping)
        except SQLAlchemyError as error:
            log.debug("Cannot lead: %s", cause(error))
        stopping.wait(_CHECK_EVERY_S)


def _lead_if_free(engine: Engine, duties: Sequence[Duty], stopping: Event) -> None:
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        if not connection.scalar(select(func.pg_try_advisory_lock(LEADER_LOCK))):
            return
        log.info("This collector now leads")
        try:
            with _on_duty(duties):
                # The lock lasts as long as the connection.
                while not stopping.wait(_CHECK_EVERY_S):
                    connection.scalar(select(1))
        finally:
            connection.invalidate()


@contextmanager
def _on_duty(duties: Sequence[Duty]) -> Iterator[None]:
    relieved = Event()
    threads = [Thread(target=_keep_at, args=(duty, relieved), daemon=True) for duty in duties]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        relieved.set()
        for thread in threads:
            thread.join(_DUTY_STOP_S)


def _keep_at(duty: Duty, relieved: Event) -> None:
    problem = None
    while not relieved.is_set():
        try:
            return duty(relieved)
        except Exception as error:
            if cause(error) != problem:
                expected = isinstance(error, DBAPIError | PerchError)
                log.warning("A duty starts again after: %s", cause(error), exc_info=not expected)
            problem = cause(error)
        relieved.wait(_RESTART_AFTER_S)
    return None
