"""Reads a store from outside the daemon."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from edge.errors import PerchError
from edge.store.database import DATABASE, known_version, open_for_reading, scalar
from edge.store.pages import walk

log = logging.getLogger(__name__)


def read_records(data_dir: Path) -> Iterator[str]:
    """The JSON text of each record that the store held at the start, oldest first."""
    path = data_dir / DATABASE
    try:
        if not path.exists():
            return
        with closing(open_for_reading(path)) as database:
            if known_version(database, path) == 0:
                return
            for page in walk(database, 1, scalar(database, "SELECT last_seq FROM store")):
                if isinstance(page, range):
                    log.warning("%s is damaged: records %d to %d are lost", path, page[0], page[-1])
                else:
                    yield from (text for _, _, text in page)
    except (OSError, sqlite3.Error) as error:
        raise PerchError(
            f"{path}: cannot be read ({error}); check that it is Perch's, and run as its owner"
        ) from None
