"""Reads a store from outside the daemon."""

import heapq
import json
import logging
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from edge.errors import PerchError
from edge.store.database import DATABASE, known_version, open_for_reading
from edge.store.former import former_files, open_formers
from edge.store.pages import walk
from edge.store.span import Span, span_of

log = logging.getLogger(__name__)


def read_span(data_dir: Path) -> Span:
    with _opened(data_dir / DATABASE) as database:
        return span_of(database) if database else Span(1, 0, 0)


def read_states(data_dir: Path) -> dict[str, str]:
    """Each station's state as JSON, if that can be read."""
    with suppress(PerchError), _opened(data_dir / DATABASE) as database:
        query = "SELECT station, json FROM states WHERE json_valid(json)"
        return dict(database.execute(query)) if database else {}
    return {}


def read_records(
    data_dir: Path, *, station: str | None = None, from_seq: int = 1, to_seq: int | None = None
) -> Iterator[str]:
    """The JSON text of each record that the store held at the start, oldest first.

    From the first record on, those of former stores come too, each at its time.
    """
    own = _records_in(data_dir / DATABASE, station, from_seq, to_seq)
    formers = open_formers(former_files(data_dir)) if from_seq <= 1 else []
    if not formers:
        return own
    others = (_records_in(former.path, station, 1, None) for former in formers)
    return heapq.merge(*others, own, key=lambda text: json.loads(text)["time"])


def _records_in(
    path: Path, station: str | None, from_seq: int, to_seq: int | None
) -> Iterator[str]:
    with _opened(path) as database:
        if database is None:
            return
        for page in walk(
            database, from_seq, span_of(database).last_seq if to_seq is None else to_seq
        ):
            if isinstance(page, range):
                log.warning("%s is damaged: records %d to %d are lost", path, page[0], page[-1])
            else:
                yield from (text for _, name, text in page if station in (None, name))


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection | None]:
    """None where nothing was stored yet."""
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
