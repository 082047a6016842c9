"""One database with its own id and numbering, on the disk or in memory."""

import json
import sqlite3
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from edge import clock
from edge.formats.records import DEVICE_STATION, Event, Origin, Reading, Values
from edge.store.damage import Damage, keeps_damaged
from edge.store.database import scalar, transaction
from edge.store.former import new_former
from edge.store.pages import Row, walk
from edge.store.photos import Photos
from edge.store.room import Room
from edge.store.settings import StorageSettings
from edge.store.span import Span
from edge.store.writer import Writer

MEMORY_BYTES = 16_000_000


class Volume:
    """Any thread may call any method. Those that need the database raise sqlite3.Error."""

    def __init__(
        self,
        data_dir: Path,
        database: sqlite3.Connection,
        origin: Origin,
        settings: StorageSettings,
    ) -> None:
        """Takes the store's id from the database, and the rest from `origin`."""
        self._database = database
        self._lock = threading.Lock()
        self._damage = Damage(data_dir, database)
        self._photos = self._room = None
        if origin.durable:
            self._photos = self._damage.despite(lambda: Photos(data_dir, database))
            self._damage.after_rebuild = self._photos.adopt_strays
            if keeps_damaged(data_dir):
                self._damage.despite(self._photos.adopt_strays)
            self._room = Room(data_dir, database, self._photos, self._damage, settings)
        else:
            pages = MEMORY_BYTES // scalar(database, "PRAGMA page_size")
            scalar(database, f"PRAGMA max_page_count = {pages}")
        query = "SELECT id, site, device FROM store"
        store, site, device = database.execute(query).fetchone()
        self.origin = replace(origin, store=store)
        self.id = store
        self._writer = Writer(database, self._photos, self._room, self.origin)
        self._events: list[Event] = []
        if device and (site, device) != (origin.site, origin.device):
            before = {"old_site": site, "old_device": device}
            self._events.append(Event(DEVICE_STATION, clock.now(), "renamed", before))

    @property
    def is_short(self) -> bool:
        return self._room is not None and self._room.is_short

    def commit(
        self,
        entries: Sequence[Reading | Event],
        state: tuple[str, Values] | None,
        photo: bytes | None,
    ) -> list[Values]:
        """Returns the entries' records, followed by any events of the store's own."""
        photos, draft = self._photos, None
        if photo and entries and photos and self._room and self._room.takes_photo(len(photo)):
            draft = photos.draft(entries[0].station, entries[0].moment, photo)
        with self._lock:
            try:
                records = self._damage.despite(lambda: self._writer.write(entries, state, draft))
            except sqlite3.Error:
                if photos and draft:
                    photos.discard(draft)
                raise
            if photos and draft:
                photos.keep(draft)
        return records

    def take_events(self) -> list[Event]:
        """What it has to report of itself."""
        with self._lock:
            events, self._events = self._events, []
            return events + self._damage.take_events()

    def states(self) -> dict[str, str]:
        return dict(self._read("SELECT station, json FROM states WHERE json_valid(json)"))

    def put_states(self, states: Mapping[str, str]) -> None:
        with self._lock, transaction(self._database):
            self._database.executemany("REPLACE INTO states VALUES (?, ?)", states.items())

    def latest(self) -> dict[str, Values]:
        query = "SELECT latest.station, json FROM latest CROSS JOIN records USING (seq)"
        rows = self._read(f"{query} WHERE json_valid(json)")
        return {station: json.loads(text) for station, text in rows}

    def span(self) -> Span:
        with self._lock:
            return self._writer.span()

    def page(self, from_seq: int, to_seq: int) -> list[Row]:
        """The first (seq, station, JSON) rows that can be read of a range."""
        # The next commit meets a failed disk too, and then these come from a former store.
        with self._lock, suppress(sqlite3.Error):
            for page in walk(self._database, from_seq, min(to_seq, self._writer.last_seq)):
                if not isinstance(page, range):
                    return page
                self._damage.note(page)
        return []

    def mark_sent(self, seq: int) -> None:
        with self._lock:
            self._writer.mark_sent(seq)

    def close(self, copy_to: Path | None = None) -> None:
        """Nothing is committed between the copy and the end. It stays open if that fails."""
        with self._lock:
            if copy_to:
                with new_former(copy_to, self._database) as copy:
                    # A consumer may follow only the store that a status names as its own.
                    copy.execute("UPDATE store SET sent_seq = 0")
            self._database.close()

    def _read(self, query: str) -> list[tuple[str, str]]:
        with self._lock:
            return self._damage.despite(lambda: self._database.execute(query).fetchall())
