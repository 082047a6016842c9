"""Stores that take no more records, and whose records are still sent, replayed and listed."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from edge.files import sync_folder
from edge.store.database import open_for_reading, scalar
from edge.store.pages import Row, walk
from edge.store.span import Span, span_of

FOLDER = "former"

_DRAFT = ".part"
_MOST_KEPT_WHEN_SENT = 20

log = logging.getLogger(__name__)


class Former:
    """Holds no file open. Building one raises sqlite3.Error."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with closing(open_for_reading(path)) as database:
            self.id = str(scalar(database, "SELECT id FROM store"))
            self._span = span_of(database)

    def span(self) -> Span:
        return self._span

    def page(self, from_seq: int, to_seq: int) -> list[Row]:
        if from_seq > (to_seq := min(to_seq, self._span.last_seq)):
            return []
        try:
            with closing(open_for_reading(self.path)) as database:
                pages = walk(database, from_seq, to_seq)
                return next((page for page in pages if not isinstance(page, range)), [])
        except sqlite3.Error as error:
            log.debug("%s cannot be read: %s", self.path, error)
            return []

    def mark_sent(self, seq: int) -> None:
        self._span = self._span._replace(sent_seq=seq)
        # The file of a store that has failed is left alone. At worst its records are sent again.
        if self.path.parent.name == FOLDER:
            with suppress(sqlite3.Error), closing(_open_to_write(self.path)) as database:
                database.execute("UPDATE store SET sent_seq = ?", (seq,))


def former_path(data_dir: Path, store: str) -> Path:
    return data_dir / FOLDER / f"{store}.db"


@contextmanager
def new_former(path: Path, source: sqlite3.Connection) -> Iterator[sqlite3.Connection]:
    """A copy of `source`, to be added to. It appears under its name whole, or not at all."""
    draft = path.with_suffix(_DRAFT)
    path.parent.mkdir(exist_ok=True)
    try:
        draft.unlink(missing_ok=True)
        with closing(_open_to_write(draft)) as copy:
            source.backup(copy)
            copy.execute("BEGIN")
            yield copy
            copy.execute("COMMIT")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    sync_folder(path.parent)


def _open_to_write(path: Path) -> sqlite3.Connection:
    database = sqlite3.connect(path, isolation_level=None)
    # A reader could not roll back a journal left by a kill, and would never open the file again.
    database.execute("PRAGMA journal_mode = MEMORY")
    return database


def former_files(data_dir: Path) -> list[Path]:
    return sorted((data_dir / FOLDER).glob("*.db"), key=lambda path: path.stat().st_mtime_ns)


def open_formers(paths: list[Path]) -> list[Former]:
    formers = []
    for path in paths:
        try:
            formers.append(Former(path))
        except sqlite3.Error as error:
            log.warning("%s cannot be read, so its records are left out: %s", path, error)
    return formers


def drop_spare(data_dir: Path, formers: list[Former]) -> list[Former]:
    """A disk that fails every day must not leave files without end."""
    for draft in (data_dir / FOLDER).glob(f"*{_DRAFT}"):
        draft.unlink()
    sent = [one for one in formers if one.span().sent_seq >= one.span().last_seq]
    spare = sent[:-_MOST_KEPT_WHEN_SENT]
    for one in spare:
        one.path.unlink()
    return [one for one in formers if one not in spare]
