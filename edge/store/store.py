"""The store: numbers each record, and commits it before anything else sees it."""

import json
import logging
import os
import shutil
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from edge.errors import PerchError
from edge.formats.records import Event, Origin, Reading, Values
from edge.store.damage import keeps_damaged
from edge.store.failover import Failover
from edge.store.folder import taken
from edge.store.former import Former
from edge.store.settings import StorageSettings
from edge.store.span import Span
from edge.store.volume import Volume

log = logging.getLogger(__name__)


class Store:
    """Any thread may call any method."""

    def __init__(self, data_dir: Path, device: str, site: str, settings: StorageSettings) -> None:
        """Raises PerchError."""
        self.settings = settings
        # Gives the context to stamp on a reading.
        self.context_of: Callable[[Reading], Values] = lambda reading: reading.context
        self._data_dir = data_dir
        self._subscribers: list[Callable[[Sequence[Values]], object]] = []
        origin = Origin(device, site, "", run=os.urandom(4).hex())
        with ExitStack() as opened:
            opened.enter_context(taken(data_dir))
            self._failover = Failover(data_dir, origin, settings)
            opened.callback(self._failover.close)
            self.report()
            self._opened = opened.pop_all()

    @property
    def volume(self) -> Volume:
        """The one that takes records now."""
        return self._failover.volume

    @property
    def formers(self) -> list[Former]:
        return self._failover.formers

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
        records = self._failover.commit(entries, state, photo)
        for subscriber in self._subscribers:
            try:
                subscriber(records)
            except Exception:
                log.exception("A subscriber of the store failed")
        self.report()
        return records[: len(entries)]

    def report(self) -> None:
        """Commit what the store has to say of itself, such as of damage that a read has met."""
        if events := self._failover.take_events():
            self.commit(events)

    def state(self, station: str) -> Values:
        return json.loads(self._failover.states.get(station, "{}"))

    def subscribe(self, callback: Callable[[Sequence[Values]], object]) -> None:
        """Call `callback` with the records of each commit, on the thread that made it."""
        self._subscribers = [*self._subscribers, callback]

    def unsubscribe(self, callback: Callable[[Sequence[Values]], object]) -> None:
        self._subscribers = [other for other in self._subscribers if other != callback]

    def latest(self) -> Mapping[str, Values]:
        """The newest reading of each station, from before a restart too. Waits for no commit."""
        return self._failover.latest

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
        self._failover.return_to_disk()
        with suppress(PerchError):
            self.report()
        self._opened.close()
