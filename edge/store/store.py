"""The store: numbers each record, and commits it before anything else sees it."""

import json
import logging
import os
import shutil
import sqlite3
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from edge import clock
from edge.errors import PerchError
from edge.formats.records import DEVICE_STATION, Event, Origin, Reading, Values
from edge.store.damage import keeps_damaged
from edge.store.database import DATABASE, as_json, open_for_writing, open_in_memory
from edge.store.folder import taken
from edge.store.former import Former, drop_spare, former_files, former_path, open_formers
from edge.store.pages import is_damage
from edge.store.reader import read_states
from edge.store.room import tend_reserve
from edge.store.salvage import salvage
from edge.store.settings import StorageSettings
from edge.store.span import Span
from edge.store.volume import Volume

_RETRY_AFTER_S = 10.0
# Each return leaves a file. So a disk that fails again this soon is left alone twice as long.
_RELAPSE_S = 600
_MOST_DOUBLINGS = 8

log = logging.getLogger(__name__)


class Store:
    """Any thread may call any method.

    While the disk takes nothing, records go to a volume in memory. That has an id of its own, so
    that no `seq` is used twice if it is lost. It becomes a former store when the disk is back.
    """

    def __init__(self, data_dir: Path, device: str, site: str, settings: StorageSettings) -> None:
        """Raises PerchError."""
        self.settings = settings
        self.formers: list[Former] = []
        # Gives the context to stamp on a reading.
        self.context_of: Callable[[Reading], Values] = lambda reading: reading.context
        self._data_dir = data_dir
        self._origin = Origin(device, site, "", run=os.urandom(4).hex())
        self._subscribers: list[Callable[[Sequence[Values]], object]] = []
        self._states: dict[str, str] = {}
        self._latest: dict[str, Values] = {}
        self._events: list[Event] = []
        self._retry_at = self._sound_at = 0.0
        self._relapses = 0
        self._switching = threading.RLock()
        self._is_closed = False
        with ExitStack() as opened:
            opened.enter_context(taken(data_dir))
            try:
                self.volume = self._open_disk()
                self._states, self._latest = self.volume.states(), self.volume.latest()
                self._find_formers()
            except (OSError, sqlite3.Error) as error:
                self._use_memory(error)
            self.report()
            self._opened = opened.pop_all()

    @property
    def origin(self) -> Origin:
        return self.volume.origin

    def commit(
        self,
        entries: Sequence[Reading | Event],
        *,
        state: tuple[str, Values] | None = None,
        photo: bytes | None = None,
    ) -> list[Values]:
        """Commit the entries and a station's state together, and return the entries' records.

        `photo` is the first entry's JPEG; the events beside it name it too. Raises PerchError only
        if not even memory takes them.
        """
        entries = [
            replace(entry, context=self.context_of(entry)) if isinstance(entry, Reading) else entry
            for entry in entries
        ]
        if not self.origin.durable and time.monotonic() >= self._retry_at:
            self._return_to_disk()
        records = self._write(entries, state, photo)
        with self._switching:
            self._latest = self._latest | {r["station"]: r for r in records if "status" in r}
            if state:
                self._states[state[0]] = as_json(state[1])
        for subscriber in self._subscribers:
            try:
                subscriber(records)
            except Exception:
                log.exception("A subscriber of the store failed")
        self.report()
        return records[: len(entries)]

    def report(self) -> None:
        """Commit what the store has to say of itself, such as of damage that a read has met."""
        with self._switching:
            events, self._events = self._events + self.volume.take_events(), []
        if events:
            self.commit(events)

    def state(self, station: str) -> Values:
        return json.loads(self._states.get(station, "{}"))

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
        total, _, free = shutil.disk_usage(self._data_dir)
        disk = {"free_bytes": free, "total_bytes": total, "short": self.volume.is_short}
        if keeps_damaged(self._data_dir):
            disk["damaged"] = True
        return {"disk": disk, "durable": self.origin.durable}

    def span(self) -> Span:
        return self.volume.span()

    def close(self) -> None:
        with self._switching:
            self._return_to_disk()
            with suppress(PerchError):
                self.report()
            self._is_closed = True
            self.volume.close()
            self._opened.close()

    def _write(
        self,
        entries: Sequence[Reading | Event],
        state: tuple[str, Values] | None,
        photo: bytes | None,
    ) -> list[Values]:
        while True:
            volume = self.volume
            try:
                return volume.commit(entries, state, photo)
            except (OSError, sqlite3.Error) as error:
                with self._switching:
                    if volume is not self.volume:
                        continue
                    if self._is_closed or not volume.origin.durable:
                        raise PerchError(f"a record could not be stored ({error})") from None
                    volume.close()
                    self._use_memory(error)

    def _open_disk(self) -> Volume:
        tend_reserve(self._data_dir, self.settings)
        try:
            return self._open(open_for_writing(self._data_dir / DATABASE), durable=True)
        except sqlite3.DatabaseError as error:
            if not is_damage(error):
                raise
            self._events.append(salvage(self._data_dir, error))
        return self._open(open_for_writing(self._data_dir / DATABASE), durable=True)

    def _open(self, database: sqlite3.Connection, *, durable: bool) -> Volume:
        with ExitStack() as failing:
            failing.callback(database.close)
            origin = replace(self._origin, durable=durable)
            volume = Volume(self._data_dir, database, origin, self.settings)
            failing.pop_all()
        return volume

    def _use_memory(self, cause: Exception) -> None:
        log.error("%s cannot be written (%s): RECORDS ARE HELD IN MEMORY", self._data_dir, cause)
        self.formers = open_formers([*former_files(self._data_dir), *self._data_dir.glob(DATABASE)])
        self._states = self._states or read_states(self._data_dir)
        self._relapses = self._relapses + 1 if time.monotonic() < self._sound_at else 0
        doublings = min(self._relapses, _MOST_DOUBLINGS)
        self._retry_at = time.monotonic() + _RETRY_AFTER_S * 2**doublings
        self._events.append(
            Event(DEVICE_STATION, clock.now(), "not_durable", {"cause": str(cause)})
        )
        self.volume = self._open(open_in_memory(), durable=False)

    def _return_to_disk(self) -> None:
        with self._switching, ExitStack() as failing:
            memory, began = self.volume, time.monotonic()
            if memory.origin.durable:
                return
            try:
                disk = self._open_disk()
                failing.callback(disk.close)
                # The stations' states have moved on. This also shows that the disk takes writes.
                disk.put_states(self._states)
                back = Event(
                    DEVICE_STATION, clock.now(), "durable", {"former": memory.origin.store}
                )
                memory.close(copy_to=former_path(self._data_dir, memory.origin.store))
            except (OSError, sqlite3.Error, PerchError):
                # A try that took long, such as a rebuild that failed, is made seldom.
                self._retry_at = time.monotonic() + _RETRY_AFTER_S + 10 * (time.monotonic() - began)
                return
            failing.pop_all()
            log.info("%s can be written again", self._data_dir)
            self._sound_at = time.monotonic() + _RELAPSE_S
            self._events.append(back)
            self._find_formers()
            self.volume = disk

    def _find_formers(self) -> None:
        self.formers = open_formers(former_files(self._data_dir))
        with suppress(OSError):
            self.formers = drop_spare(self._data_dir, self.formers)
