"""Evidence photos: a file each, in a folder a station, listed in the database by age."""

import logging
import os
import re
import sqlite3
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from edge.clock import Moment
from edge.files import write_atomically
from edge.formats.records import time_fields
from edge.store.database import scalar, transaction

_DRAFTS = "drafts"
_DROPS_A_PASS = 1000
_OWN_NAME = re.compile(r"\d{8}T\d{9}Z-[0-9a-f]{8}\.jpg")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Draft:
    """A photo that is on the disk, and whose record is not yet committed."""

    path: str
    size: int
    moment: Moment


class Photos:
    """A photo waits in `drafts` until its record is committed, so a kill leaves no stray file.

    Only listed files are ever deleted. The caller holds the store's lock, except for `draft`.
    """

    def __init__(self, data_dir: Path, database: sqlite3.Connection) -> None:
        self._data_dir = data_dir
        self._drafts = data_dir / _DRAFTS
        self._database = database
        self._failing = False
        self.size = self._listed_bytes()
        for left in self._drafts.glob("*"):
            query = "SELECT path FROM photos WHERE substr(path, -length(:name)) = :name"
            if listed := database.execute(query, {"name": left.name}).fetchone():
                self._move_into_place(listed[0])
            else:
                # In silence, because a disk that is read-only is tried every few seconds.
                with suppress(OSError):
                    left.unlink()

    def draft(self, station: str, moment: Moment, jpeg: bytes) -> Draft | None:
        stamp = re.sub("[-:.]", "", time_fields(moment)["time"])
        path = f"photos/{station}/{stamp}-{os.urandom(4).hex()}.jpg"
        try:
            self._file(path).parent.mkdir(parents=True, exist_ok=True)
            self._drafts.mkdir(exist_ok=True)
            write_atomically(self._draft_file(path), jpeg)
        except OSError as error:
            if not self._failing:
                log.warning("Readings are stored without their photos: %s", error)
            self._failing = True
            return None
        self._failing = False
        return Draft(path, len(jpeg), moment)

    def enlist(self, draft: Draft) -> None:
        row = (draft.path, draft.size, draft.moment.boot, draft.moment.unix_s)
        self._database.execute("INSERT INTO photos VALUES (?, ?, ?, ?)", row)

    def keep(self, draft: Draft) -> None:
        self.size += draft.size
        self._move_into_place(draft.path)

    def discard(self, draft: Draft) -> None:
        _delete(self._draft_file(draft.path))

    def adopt_strays(self) -> None:
        """List those again that damage has taken off the list, or they would never expire."""
        listed = {path for (path,) in self._database.execute("SELECT path FROM photos")}
        with transaction(self._database):
            for file in sorted(self._data_dir.glob("photos/*/*"), key=lambda file: file.name):
                path = str(file.relative_to(self._data_dir))
                if path not in listed and _OWN_NAME.fullmatch(file.name):
                    stat = file.stat()
                    self.enlist(Draft(path, stat.st_size, Moment(stat.st_mtime, False, "", 0)))
        self.size = self._listed_bytes()

    def shift(self, boot: str, step_s: float) -> None:
        """Follow a step of the clock, which makes no photo older."""
        query = "UPDATE photos SET taken_s = taken_s + ? WHERE boot = ?"
        self._database.execute(query, (step_s, boot))

    def expire(self, now: Moment, keep_s: float) -> None:
        """An unsynced clock can tell the age of its own boot's photos alone."""
        expired = ["taken_s < :before" if now.synced else "boot = :boot AND taken_s < :before"]
        if now.uptime_s > keep_s:
            # Whatever the clock says, those of earlier boots are older than this boot.
            expired.append("boot < :boot OR boot > :boot")
        for condition in expired:
            query = f"SELECT rowid, path, bytes FROM photos WHERE {condition} LIMIT {_DROPS_A_PASS}"
            limits = {"boot": now.boot, "before": now.unix_s - keep_s}
            self._drop(self._database.execute(query, limits).fetchall())

    def shrink_to(self, size: float) -> None:
        """Drop the oldest, by their order and not by a clock that may be wrong."""
        oldest, excess = [], self.size - size
        query = "SELECT rowid, path, bytes FROM photos ORDER BY rowid LIMIT ?"
        with closing(self._database.execute(query, (_DROPS_A_PASS,))) as rows:
            while excess > 0 and (row := rows.fetchone()):
                oldest.append(row)
                excess -= row[2]
        self._drop(oldest)

    def _drop(self, rows: list[tuple[int, str, int]]) -> None:
        if not rows:
            return
        # The files go first: on a full disk, that makes room for the transaction.
        for _, path, _ in rows:
            _delete(self._file(path))
        with transaction(self._database):
            query = "DELETE FROM photos WHERE rowid = ?"
            self._database.executemany(query, (row[:1] for row in rows))
        self.size -= sum(size for _, _, size in rows)

    def _listed_bytes(self) -> int:
        return scalar(self._database, "SELECT coalesce(sum(bytes), 0) FROM photos")

    def _file(self, path: str) -> Path:
        folder, _, name = path.rpartition("/")
        # pathlib interns each name that it parses, and Python 3.12 never frees those.
        return (self._data_dir / folder / "photo").with_name(name)

    def _draft_file(self, path: str) -> Path:
        return self._file(f"{_DRAFTS}/{path.rpartition('/')[2]}")

    def _move_into_place(self, path: str) -> None:
        try:
            self._draft_file(path).replace(self._file(path))
        except OSError as error:
            log.warning("A photo could not be kept: %s", error)
            _delete(self._draft_file(path))


def _delete(file: Path) -> None:
    try:
        file.unlink(missing_ok=True)
    except OSError as error:
        log.warning("A photo could not be dropped: %s", error)
