"""The store: numbers each record, and commits it before anything else sees it."""

import fcntl
import json
import logging
import os
import sqlite3
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import astuple
from pathlib import Path
from typing import NamedTuple

from edge import clock
from edge.errors import PerchError
from edge.formats.records import DEVICE_STATION, Event, Origin, Reading, Values, numbered, to_json
from edge.store.clock_steps import follow_clock
from edge.store.database import DATABASE, Row, open_for_writing, rows_between, scalar, transaction
from edge.store.photos import Draft, Photos
from edge.store.room import Room, tend_reserve
from edge.store.settings import StorageSettings

log = logging.getLogger(__name__)


class Span(NamedTuple):
    """The store holds `first_seq` to `last_seq`; a broker has acknowledged up to `sent_seq`."""

    first_seq: int
    sent_seq: int
    last_seq: int


class Store:
    """Any thread may call any method."""

    def __init__(self, data_dir: Path, device: str, site: str, settings: StorageSettings) -> None:
        self._data_dir = data_dir
        self._lock = threading.RLock()
        self._subscribers: list[Callable[[Sequence[Values]], object]] = []
        self._not_stored = 0
        try:
            with ExitStack() as opened:
                data_dir.mkdir(parents=True, exist_ok=True)
                opened.callback(os.close, _lock_folder(data_dir))
                tend_reserve(data_dir, settings)
                self._database = opened.enter_context(
                    closing(open_for_writing(data_dir / DATABASE))
                )
                self._photos = Photos(data_dir, self._database)
                self._room = Room(data_dir, self._database, self._photos, settings)
                self._resume(device, site)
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
                records = self._commit_making_room(entries, state, draft)
            except sqlite3.Error as error:
                self._not_stored += len(entries)
                if draft:
                    self._photos.discard(draft)
                raise PerchError(
                    f"{self._data_dir}: a record could not be stored ({error}); check the disk"
                ) from None
            if draft:
                self._photos.keep(draft)
            self._latest |= {r["station"]: r for r in records if r["kind"] == "reading"}
            self._last_seq += len(records)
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
        self._subscribers.append(callback)

    def latest(self) -> dict[str, Values]:
        """The newest reading of each station, from before a restart too."""
        with self._lock:
            return dict(self._latest)

    def span(self) -> Span:
        with self._lock:
            first_seq = scalar(self._database, "SELECT min(seq) FROM records")
            return Span(first_seq or self._last_seq + 1, self._sent_seq, self._last_seq)

    def page(self, from_seq: int, to_seq: int) -> list[Row]:
        """The first (seq, station, JSON) rows that the store holds of a range."""
        with self._lock:
            return rows_between(self._database, from_seq, to_seq)

    def mark_sent(self, seq: int) -> None:
        with self._lock:
            self._sent_seq = seq
            try:
                self._database.execute("UPDATE store SET sent_seq = ?", (seq,))
            except sqlite3.Error as error:
                log.warning("Sent records may be sent again after a restart: %s", error)

    def close(self) -> None:
        with self._lock:
            self._opened.close()

    def _resume(self, device: str, site: str) -> None:
        query = "SELECT id, last_seq, sent_seq, site, device, moment FROM store"
        store, last_seq, sent_seq, *names, moment = self._database.execute(query).fetchone()
        self.origin = Origin(device, site, store, run=os.urandom(4).hex())
        self._last_seq: int = last_seq
        self._sent_seq = sent_seq
        self._moment = clock.Moment(*json.loads(moment)) if moment else None
        query = "SELECT latest.station, json FROM latest CROSS JOIN records USING (seq)"
        self._latest: dict[str, Values] = {
            station: json.loads(text) for station, text in self._database.execute(query)
        }
        if last_seq and names != [site, device]:
            before = {"old_site": names[0], "old_device": names[1]}
            self.commit([Event(DEVICE_STATION, clock.now(), "renamed", before)])

    def _commit_making_room(
        self,
        entries: Sequence[Reading | Event],
        state: tuple[str, Values] | None,
        draft: Draft | None,
    ) -> list[Values]:
        now = entries[0].moment if entries else clock.now()
        moment, steps = follow_clock(self._moment, (entry.moment for entry in entries))
        # Photos age by the clock as it was, until the commit below has shifted them.
        now_s = now.unix_s - sum(step.values["step_s"] for step in steps)
        self._room.make(now_s, draft.size if draft else 0, self._sent_seq)
        own = list(steps)
        if self._not_stored:
            own.append(
                Event(DEVICE_STATION, now, "records_not_stored", {"count": self._not_stored})
            )

        def attempt(drop_to_seq: int) -> list[Values]:
            # One transaction: nothing is dropped unless the new records then fit.
            with transaction(self._database):
                dropped = self._drop(drop_to_seq, now)
                for step in steps:
                    self._photos.shift(step.moment.boot, step.values["step_s"])
                records = self._insert(entries, own + dropped, draft, moment)
                if state:
                    text = json.dumps(dict(state[1]), default=lambda array: array.tolist())
                    self._database.execute("REPLACE INTO states VALUES (?, ?)", (state[0], text))
            self._moment, self._not_stored = moment, 0
            return records

        *gentler, harshest = _drops_to_try(self.span())
        for drop_to_seq in gentler:
            try:
                return attempt(drop_to_seq)
            except sqlite3.OperationalError as error:
                # Python 3.10 gives no error code.
                if "is full" not in str(error):
                    raise
            # The log may be what could not grow. After a checkpoint it starts over in its own room.
            with suppress(sqlite3.OperationalError):
                self._database.execute("PRAGMA wal_checkpoint")
        return attempt(harshest)

    def _drop(self, up_to_seq: int, now: clock.Moment) -> list[Event]:
        if up_to_seq:
            self._database.execute("DELETE FROM records WHERE seq <= ?", (up_to_seq,))
        if up_to_seq <= self._sent_seq:
            return []
        # The range covers earlier drops too, since their events may be dropped in turn.
        lost = {"from_seq": self._sent_seq + 1, "to_seq": up_to_seq}
        return [Event(DEVICE_STATION, now, "records_dropped", lost)]

    def _insert(
        self,
        entries: Sequence[Reading | Event],
        own: Sequence[Event],
        draft: Draft | None,
        moment: clock.Moment | None,
    ) -> list[Values]:
        records = []
        for index, entry in enumerate([*entries, *own]):
            shown = index == 0 or (index < len(entries) and isinstance(entry, Event))
            seq = self._last_seq + index + 1
            record = numbered(entry, self.origin, seq, draft.path if draft and shown else None)
            row = (seq, entry.station, to_json(record))
            self._database.execute("INSERT INTO records VALUES (?, ?, ?)", row)
            if isinstance(entry, Reading):
                self._database.execute("REPLACE INTO latest VALUES (?, ?)", (entry.station, seq))
            records.append(record)
        if draft:
            self._photos.enlist(draft)
        self._database.execute(
            "UPDATE store SET last_seq = last_seq + ?, site = ?, device = ?, moment = ?",
            (
                len(records),
                self.origin.site,
                self.origin.device,
                moment and to_json(astuple(moment)),
            ),
        )
        return records


def _drops_to_try(span: Span) -> list[int]:
    """Up to which seq to drop on a full disk: twice none, then sent records, last unsent ones."""
    ends = [min(span.first_seq + count - 1, span.last_seq) for count in (100, 1000)]
    sent = {min(end, span.sent_seq) for end in ends}
    return [0, 0, *sorted(end for end in {*sent, *ends} if end >= span.first_seq)]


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
