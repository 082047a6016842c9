"""Keeps a volume that takes records: the one on the disk, or one in memory while that fails."""

import logging
import sqlite3
import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from edge import clock
from edge.errors import PerchError
from edge.formats.records import DEVICE_STATION, Event, Origin, Reading, Values
from edge.store.database import DATABASE, as_json, open_for_writing, open_in_memory
from edge.store.former import Former, drop_spare, former_files, former_path, open_formers
from edge.store.pages import is_damage
from edge.store.reader import read_states
from edge.store.room import tend_reserve
from edge.store.salvage import salvage
from edge.store.settings import StorageSettings
from edge.store.volume import Volume

_RETRY_AFTER_S = 10.0
# Each return leaves a file. So a disk that fails again this soon is left alone twice as long.
_RELAPSE_S = 600
_MOST_DOUBLINGS = 8

log = logging.getLogger(__name__)


class Failover:
    """Any thread may call any method.

    A volume in memory has an id of its own, so that no `seq` is used twice if it is lost.
    """

    def __init__(self, data_dir: Path, origin: Origin, settings: StorageSettings) -> None:
        """Raises PerchError for a database of a newer release."""
        self.formers: list[Former] = []
        # By station, and across volumes: its state as JSON, and its newest reading.
        self.states: dict[str, str] = {}
        self.latest: dict[str, Values] = {}
        self._data_dir = data_dir
        self._origin = origin
        self._settings = settings
        self._events: list[Event] = []
        self._retry_at = self._sound_at = 0.0
        self._relapses = 0
        self._switching = threading.RLock()
        self._is_closed = False
        try:
            self.volume = self._open_disk()
            self.states, self.latest = self.volume.states(), self.volume.latest()
            self._find_formers()
        except (OSError, sqlite3.Error) as error:
            self._use_memory(error)

    def commit(
        self,
        entries: Sequence[Reading | Event],
        state: tuple[str, Values] | None,
        photo: bytes | None,
    ) -> list[Values]:
        """As `Volume.commit`. Raises PerchError only if not even memory takes the entries."""
        if not self.volume.origin.durable and time.monotonic() >= self._retry_at:
            self.return_to_disk()
        while True:
            volume = self.volume
            try:
                records = volume.commit(entries, state, photo)
                break
            except (OSError, sqlite3.Error) as error:
                self._give_up(volume, error)
        with self._switching:
            self.latest = self.latest | {r["station"]: r for r in records if r["kind"] == "reading"}
            if state:
                self.states[state[0]] = as_json(state[1])
                if volume is not self.volume:
                    # The disk came back during this commit, and was given the state before it.
                    with suppress(sqlite3.Error):
                        self.volume.put_states({state[0]: self.states[state[0]]})
        return records

    def take_events(self) -> list[Event]:
        with self._switching:
            events, self._events = self._events + self.volume.take_events(), []
        return events

    def return_to_disk(self) -> None:
        """Save the volume in memory as a former store, if the disk takes writes again."""
        with self._switching, ExitStack() as failing:
            memory, began = self.volume, time.monotonic()
            if memory.origin.durable:
                return
            try:
                disk = self._open_disk()
                failing.callback(disk.close)
                # The stations' states have moved on. This also shows that the disk takes writes.
                disk.put_states(self.states)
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

    def close(self) -> None:
        with self._switching:
            self._is_closed = True
            self.volume.close()

    def _give_up(self, volume: Volume, cause: Exception) -> None:
        with self._switching:
            # Another thread may have met the fault first.
            if volume is self.volume:
                if self._is_closed or not volume.origin.durable:
                    raise PerchError(f"a record could not be stored ({cause})") from None
                volume.close()
                self._use_memory(cause)

    def _open_disk(self) -> Volume:
        tend_reserve(self._data_dir, self._settings)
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
            volume = Volume(self._data_dir, database, origin, self._settings)
            failing.pop_all()
        return volume

    def _use_memory(self, cause: Exception) -> None:
        log.error("%s cannot be written (%s): RECORDS ARE HELD IN MEMORY", self._data_dir, cause)
        self.formers = open_formers([*former_files(self._data_dir), *self._data_dir.glob(DATABASE)])
        self.states = self.states or read_states(self._data_dir)
        self._relapses = self._relapses + 1 if time.monotonic() < self._sound_at else 0
        doublings = min(self._relapses, _MOST_DOUBLINGS)
        self._retry_at = time.monotonic() + _RETRY_AFTER_S * 2**doublings
        self._events.append(
            Event(DEVICE_STATION, clock.now(), "not_durable", {"cause": str(cause)})
        )
        self.volume = self._open(open_in_memory(), durable=False)

    def _find_formers(self) -> None:
        self.formers = open_formers(former_files(self._data_dir))
        with suppress(OSError):
            self.formers = drop_spare(self._data_dir, self.formers)
