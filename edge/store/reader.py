"""Reads a store from outside the daemon."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from edge.errors import PerchError
from edge.store.database import DATABASE, known_version, open_for_reading
from edge.store.pages import walk
from edge.store.span import Span, span_of

log = logging.getLogger(__name__)


def read_span(data_dir: Path) -> Span:
    with _opened(data_dir) as database:
        return span_of(database) if database else Span(1, 0, 0)


def read_records(
    data_dir: Path,
    *,
    station: str | None = None,
    from_seq: int = 1,
    to_seq: int | None = None,
) -> Iterator[str]:
    """The JSON text of each record that the store held at the start, oldest first."""
    if to_seq is None:
        to_seq = read_span(data_dir).last_seq
    with _opened(data_dir) as database:
        for page in walk(database, from_seq, to_seq) if database else ():
            if isinstance(page, range):
                path = data_dir / DATABASE
                log.warning("%s is damaged: records %d to %d are lost", path, page[0], page[-1])
            else:
                yield from (text for _, name, text in page if station in (None, name))


@contextmanager
def _opened(data_dir: Path) -> Iterator[sqlite3.Connection | None]:
    """None where nothing was stored yet."""
    path = data_dir / DATABASE
    try:
        if not path.exists():
            yield None
            return
        with closing(open_for_reading(path)) as database:
            yield database if known_version(database, path) else None
    except (OSError, sqlite3.Error) as error:
        raise PerchError(
            f"{path}: cannot be read ({error}); check that it is Perch's, and run as its owner"
        ) from None
