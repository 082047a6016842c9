"""The store: numbers each record, and commits it before anything else sees it."""

import json
import logging
import sqlite3
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path

from edge import clock
from edge.errors import PerchError
from edge.formats.records import DEVICE_STATION, Event, Reading, Values
from edge.store.damage import Damage
from edge.store.database import DATABASE, open_for_writing
from edge.store.folder import explaining_failure, taken
from edge.store.pages import Row, walk
from edge.store.photos import Photos
from edge.store.room import Room, tend_reserve
from edge.store.settings import StorageSettings
from edge.store.span import Span
from edge.store.writer import Writer

log = logging.getLogger(__name__)


class Store:
    """Any thread may call any method."""

    def __init__(self, data_dir: Path, device: str, site: str, settings: StorageSettings) -> None:
        self.settings = settings
        self._data_dir = data_dir
        self._lock = threading.Lock()
        self._subscribers: list[Callable[[Sequence[Values]], object]] = []
        # Gives the context to stamp on a reading.
        self.context_of: Callable[[Reading], Values] = lambda reading: reading.context
        with explaining_failure(data_dir), ExitStack() as opened:
            opened.enter_context(taken(data_dir))
            tend_reserve(data_dir, settings)
            database = opened.enter_context(closing(open_for_writing(data_dir / DATABASE)))
            self._database = database
            self._damage = Damage(data_dir, database)
            self._photos = self._damage.despite(lambda: Photos(data_dir, database))
            self._room = Room(data_dir, database, self._photos, self._damage, settings)
            self._writer = Writer(database, self._photos, self._room, device, site)
            self.origin = self._writer.origin
            self._latest = self._damage.despite(self._read_latest)
            self._report_renaming()
            self._opened = opened.pop_all()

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
        entries = [
            replace(entry, context=self.context_of(entry)) if isinstance(entry, Reading) else entry
            for entry in entries
        ]
        draft = None
        if photo and entries and self._room.takes_photo(len(photo)):
            draft = self._photos.draft(entries[0].station, entries[0].moment, photo)
        with self._lock:
            try:
                records = self._damage.despite(lambda: self._writer.write(entries, state, draft))
            except sqlite3.Error as error:
                self._writer.not_stored += len(entries)
                if draft:
                    self._photos.discard(draft)
                raise PerchError(
                    f"{self._data_dir}: a record could not be stored ({error}); check the disk"
                ) from None
            if draft:
                self._photos.keep(draft)
            readings = {r["station"]: r for r in records if r["kind"] == "reading"}
            self._latest = self._latest | readings
        for subscriber in self._subscribers:
            try:
                subscriber(records)
            except Exception:
                log.exception("A subscriber of the store failed")
        self._report_damage()
        return records[: len(entries)]

    def state(self, station: str) -> Values:
        with self._lock:
            query = "SELECT json FROM states WHERE station = ?"
            row = self._damage.despite(lambda: self._database.execute(query, (station,)).fetchone())
        return json.loads(row[0]) if row else {}

    def subscribe(self, callback: Callable[[Sequence[Values]], object]) -> None:
        """Call `callback` with the records of each commit, on the thread that made it."""
        self._subscribers = [*self._subscribers, callback]

    def unsubscribe(self, callback: Callable[[Sequence[Values]], object]) -> None:
        self._subscribers = [other for other in self._subscribers if other != callback]

    def latest(self) -> dict[str, Values]:
        """The newest reading of each station, from before a restart too. Waits for no commit."""
        return dict(self._latest)

    def health(self) -> Values:
        """Waits for no commit."""
        return {"disk": self._room.disk(), "durable": True}

    def span(self) -> Span:
        with self._lock:
            return self._damage.despite(self._writer.span)

    def page(self, from_seq: int, to_seq: int) -> list[Row]:
        """The first (seq, station, JSON) rows that the store can read of a range."""
        rows: list[Row] = []
        with self._lock:
            for page in walk(self._database, from_seq, min(to_seq, self._writer.last_seq)):
                if not isinstance(page, range):
                    rows = page
                    break
                self._damage.note(page)
        self._report_damage()
        return rows

    def mark_sent(self, seq: int) -> None:
        with self._lock:
            self._writer.mark_sent(seq)

    def close(self) -> None:
        with self._lock:
            self._opened.close()

    def _read_latest(self) -> dict[str, Values]:
        query = "SELECT latest.station, json FROM latest CROSS JOIN records USING (seq)"
        rows = self._database.execute(f"{query} WHERE json_valid(json)")
        return {station: json.loads(text) for station, text in rows}

    def _report_damage(self) -> None:
        with self._lock:
            events = self._damage.take_events()
        if events:
            # The next commit reports the failure, and the log has the ranges.
            with suppress(PerchError):
                self.commit(events)

    def _report_renaming(self) -> None:
        site, device = self._database.execute("SELECT site, device FROM store").fetchone()
        if device and (site, device) != (self.origin.site, self.origin.device):
            before = {"old_site": site, "old_device": device}
            self.commit([Event(DEVICE_STATION, clock.now(), "renamed", before)])
