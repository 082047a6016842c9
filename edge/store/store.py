"""The store: numbers each record, and commits it before anything else sees it."""

import fcntl
import json
import logging
import os
import sqlite3
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from edge import clock
from edge.errors import PerchError
from edge.formats.records import DEVICE_STATION, Event, Reading, Values
from edge.store.database import DATABASE, Row, open_for_writing, rows_between
from edge.store.photos import Photos
from edge.store.room import Room, tend_reserve
from edge.store.settings import StorageSettings
from edge.store.writer import Span, Writer

log = logging.getLogger(__name__)


class Store:
    """Any thread may call any method."""

    def __init__(self, data_dir: Path, device: str, site: str, settings: StorageSettings) -> None:
        self._data_dir = data_dir
        self._lock = threading.Lock()
        self._subscribers: list[Callable[[Sequence[Values]], object]] = []
        try:
            with ExitStack() as opened:
                # Photos can show people.
                data_dir.mkdir(0o750, parents=True, exist_ok=True)
                opened.callback(os.close, _lock_folder(data_dir))
                tend_reserve(data_dir, settings)
                self._database = opened.enter_context(
                    closing(open_for_writing(data_dir / DATABASE))
                )
                self._photos = Photos(data_dir, self._database)
                self._room = Room(data_dir, self._database, self._photos, settings)
                self._writer = Writer(self._database, self._photos, self._room, device, site)
                self.origin = self._writer.origin
                self._latest = self._read_latest()
                self._report_renaming()
                self._opened = opened.pop_all()
        except OSError as error:
            raise PerchError(
                f"{data_dir}: cannot be the data folder ({error.strerror}); "
                "set device.data_dir to a folder that this user can write"
            ) from None
        except sqlite3.Error as error:
            raise PerchError(
                f"{data_dir / DATABASE}: cannot be opened ({error}); check the disk's room and the "
                f"file's owner, or if it is damaged move {DATABASE}* aside to start a new store"
            ) from None

    def commit(
        self,
        entries: Sequence[Reading | Event],
        *,
        state: tuple[str, Values] | None = None,
        photo: bytes | None = None,
    ) -> list[Values]:
        """Commit the entries and a station's state together, and return the entries' records.

        `photo` is the first entry's JPEG; the events beside it name it too. Raises PerchError if
        the disk takes nothing at all. The next commit may succeed, and then reports the loss.
        """
        draft = None
        if photo and entries and self._room.takes_photo(len(photo)):
            draft = self._photos.draft(entries[0].station, entries[0].moment, photo)
        with self._lock:
            try:
                records = self._writer.write(entries, state, draft)
            except sqlite3.Error as error:
                self._writer.not_stored += len(entries)
                if draft:
                    self._photos.discard(draft)
                raise PerchError(
                    f"{self._data_dir}: a record could not be stored ({error}); check the disk"
                ) from None
            if draft:
                self._photos.keep(draft)
            self._latest |= {r["station"]: r for r in records if r["kind"] == "reading"}
        for subscriber in self._subscribers:
            try:
                subscriber(records)
            except Exception:
                log.exception("A subscriber of the store failed")
        return records[: len(entries)]

    def state(self, station: str) -> Values:
        with self._lock:
            query = "SELECT json FROM states WHERE station = ?"
            row = self._database.execute(query, (station,)).fetchone()
        return json.loads(row[0]) if row else {}

    def subscribe(self, callback: Callable[[Sequence[Values]], object]) -> None:
        """Call `callback` with the records of each commit, on the thread that made it."""
        self._subscribers = [*self._subscribers, callback]

    def unsubscribe(self, callback: Callable[[Sequence[Values]], object]) -> None:
        self._subscribers = [other for other in self._subscribers if other != callback]

    def latest(self) -> dict[str, Values]:
        """The newest reading of each station, from before a restart too."""
        with self._lock:
            return dict(self._latest)

    def span(self) -> Span:
        with self._lock:
            return self._writer.span()

    def page(self, from_seq: int, to_seq: int) -> list[Row]:
        """The first (seq, station, JSON) rows that the store holds of a range."""
        with self._lock:
            return rows_between(self._database, from_seq, to_seq)

    def mark_sent(self, seq: int) -> None:
        with self._lock:
            self._writer.mark_sent(seq)

    def close(self) -> None:
        with self._lock:
            self._opened.close()

    def _read_latest(self) -> dict[str, Values]:
        query = "SELECT latest.station, json FROM latest CROSS JOIN records USING (seq)"
        return {station: json.loads(text) for station, text in self._database.execute(query)}

    def _report_renaming(self) -> None:
        site, device = self._database.execute("SELECT site, device FROM store").fetchone()
        if device and (site, device) != (self.origin.site, self.origin.device):
            before = {"old_site": site, "old_device": device}
            self.commit([Event(DEVICE_STATION, clock.now(), "renamed", before)])


def _lock_folder(data_dir: Path) -> int:
    # The kernel holds this lock, so it ends with the process, and there is no file to delete.
    folder = os.open(data_dir, os.O_DIRECTORY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(folder)
        raise PerchError(
            f"{data_dir}: another Perch is already running on this data folder; "
            "stop it, or give this one its own device.data_dir"
        ) from None
    return folder
