"""Carries on with a damaged database, and keeps account of the records that it has cost."""

import logging
import shutil
import sqlite3
import subprocess
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import TypeVar

from edge import clock
from edge.formats.records import DEVICE_STATION, Event
from edge.store.database import DATABASE, open_for_writing, scalar, transaction
from edge.store.pages import is_damage, walk

Result = TypeVar("Result")

_FOLDER = "damaged"
_WORKSHOP = "rebuild"
_MOST_KEPT = 3

log = logging.getLogger(__name__)


def keeps_damaged(data_dir: Path) -> bool:
    """True from the damage until somebody deletes what was kept."""
    return any((data_dir / _FOLDER).glob("*"))


def keep_damaged(data_dir: Path, put: Callable[[Path, Path], object]) -> Path:
    """Put the database's files in a new folder, and drop all but the newest few of those."""
    folder = data_dir / _FOLDER
    numbers = sorted(int(path.name) for path in folder.glob("*") if path.name.isdecimal())
    for number in numbers[: 1 - _MOST_KEPT]:
        shutil.rmtree(folder / str(number))
    kept = folder / str(max(numbers, default=0) + 1)
    kept.mkdir(parents=True)
    # The database goes first: without its log it would open, and lack its newest records.
    for file in sorted(data_dir.glob(f"{DATABASE}*")):
        put(file, kept / file.name)
    return kept


def copy_file(file: Path, copy: Path) -> None:
    # Closing the file in this process would release the locks that SQLite holds on it.
    if subprocess.run(["cp", "--", file, copy], capture_output=True, check=False).returncode:
        raise OSError(f"{file.name} cannot be copied")


class Damage:
    """The caller holds the store's lock."""

    def __init__(self, data_dir: Path, database: sqlite3.Connection) -> None:
        self._data_dir = data_dir
        self._database = database
        self.after_rebuild: Callable[[], None] = lambda: None
        self._known: list[range] = []
        self._events: list[Event] = []

    def note(self, seqs: range) -> None:
        if not any(seqs[0] in known and seqs[-1] in known for known in self._known):
            log.error("The database is damaged: records %d to %d are lost", seqs[0], seqs[-1])
            self._known.append(seqs)
            lost = {"from_seq": seqs[0], "to_seq": seqs[-1]}
            self._events.append(Event(DEVICE_STATION, clock.now(), "records_unreadable", lost))

    def take_events(self) -> list[Event]:
        events, self._events = self._events, []
        return events

    def despite(self, action: Callable[[], Result]) -> Result:
        """For what cannot step over damage, such as a write: rebuild, and try once more."""
        try:
            return action()
        except sqlite3.DatabaseError as error:
            if not (is_damage(error) and self._has_room_to_rebuild()):
                raise
        self._rebuild()
        self.after_rebuild()
        return action()

    def _has_room_to_rebuild(self) -> bool:
        # What a kill has left of an earlier try would take the room for this one.
        shutil.rmtree(self._data_dir / _WORKSHOP, ignore_errors=True)
        # For the damaged file, for the copy, and for that in the write-ahead log.
        needed = 3 * (self._data_dir / DATABASE).stat().st_size
        return shutil.disk_usage(self._data_dir).free >= needed

    def _rebuild(self) -> None:
        """Replace the database by what can be read of it, in one transaction."""
        log.error("The database is damaged, and is being rebuilt")
        folder = self._data_dir / _WORKSHOP
        try:
            folder.mkdir()
            with closing(open_for_writing(folder / DATABASE)) as copy:
                copy.execute("PRAGMA journal_mode = MEMORY")
                with transaction(copy):
                    self._copy_to(copy)
                kept = keep_damaged(self._data_dir, copy_file)
                copy.backup(self._database)
                saved = scalar(copy, "SELECT count(*) FROM records")
            values = {"kept": str(kept.relative_to(self._data_dir)), "saved": saved}
            self._events.append(Event(DEVICE_STATION, clock.now(), "database_damaged", values))
        except OSError as error:
            raise sqlite3.OperationalError(f"damaged, and cannot be rebuilt: {error}") from None
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def _copy_to(self, copy: sqlite3.Connection) -> None:
        def copy_table(table: str) -> None:
            copy.execute(f"DELETE FROM {table}")
            for row in self._database.execute(f"SELECT * FROM {table}"):
                copy.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)

        # Without this one the numbering is lost, and a new store is the only honest way on.
        copy_table("store")
        for table in ("states", "latest", "photos"):
            with suppress(sqlite3.DatabaseError):
                copy_table(table)
        for page in walk(self._database, 1, scalar(copy, "SELECT last_seq FROM store")):
            if isinstance(page, range):
                self.note(page)
            else:
                copy.executemany("INSERT INTO records VALUES (?, ?, ?)", page)
