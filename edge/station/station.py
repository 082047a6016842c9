"""A station's cycle, on its own thread: grab, measure, commit."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from threading import Condition, Event, Lock, Thread

from edge import clock
from edge.cameras.feed import Feed
from edge.cameras.protocol import Capture
from edge.errors import PerchError
from edge.formats import records
from edge.formats.records import Reading, Values
from edge.station.equipment import Equipment
from edge.station.evidence import Evidence
from edge.station.history import interpret, obey_task_command
from edge.station.observer import Cue, Observation, Observer
from edge.station.pulse import Pulse
from edge.station.settings import TRIGGER, StationSettings
from edge.station.triggers import Trigger
from edge.store.store import Store

log = logging.getLogger(__name__)


class RetiredError(PerchError):
    """The station commits no more. One with new settings may be taking its place."""


class Station:
    """Building one loads its instrument, and raises PerchError if its settings cannot work."""

    def __init__(
        self, name: str, settings: StationSettings, feed: Feed, store: Store, data_dir: Path
    ) -> None:
        self.name = name
        self.settings = settings
        self.feed = feed
        self._store = store
        folder = data_dir / "stations" / name
        self._observer = Observer(name, settings, feed, folder)
        self._evidence = Evidence(folder, store.settings, feed.settings, settings.geometry.region)
        self._stopping = Event()
        # Cycles and commands take turns.
        self._turn = Lock()
        self._commit_lock = Lock()
        self._retired = False
        self._newest: Reading | None = None
        self._readings = 0
        self.pulse = Pulse(settings, feed.settings.longest_grab_s)
        # The newest reading's seq, and what it was measured from.
        self.last_seen: tuple[int, Observation] | None = None
        self._seeing = Condition()

    @property
    def equipment(self) -> Equipment:
        return self._observer.equipment

    def start(self, epoch_ns: int, first_ns: int, cycles: int | None) -> None:
        """Measure at `first_ns`, then as the trigger says, until `cycles` readings are made."""
        self._trigger = Trigger(self.settings, self.feed, self._fault, epoch_ns)
        self._cycles = cycles

        def run() -> None:
            for cue in islice(self._trigger.cues(first_ns, self._wait), cycles):
                try:
                    with self._turn:
                        if not self._retired:
                            self._cycle(cue)
                except Exception as error:
                    # Health must not go on showing the last good reading.
                    self._newest = None
                    trace = None if isinstance(error, PerchError) else error
                    log.error("station %s: %s", self.name, error, exc_info=trace)

        self._thread = Thread(target=run, name=f"station {self.name}", daemon=True)
        self._thread.start()

    def wait(self) -> None:
        """Wait until the station has made its last reading, or was stopped."""
        self._thread.join()

    def stop(self) -> None:
        """Begin no further cycle."""
        self._stopping.set()

    @contextmanager
    def handing_over(self, timeout_s: float) -> Iterator[None]:
        """Wait between two readings. It commits no more, unless the block raises."""
        with ExitStack() as held:
            if self._turn.acquire(timeout=timeout_s):
                held.callback(self._turn.release)
            held.enter_context(self._commit_lock)
            yield
            self._retired = True
            self.stop()

    def retire(self, timeout_s: float) -> None:
        """After `stop`, give the cycle under way this long. Nothing is committed afterwards."""
        self._thread.join(timeout_s)
        with self._commit_lock:
            self._retired = True
        self._observer.close()

    def obey(self, command: Values) -> Values:
        """Answer one of the settings' `commands`, between two readings. Raises PerchError."""
        with self._turn:
            if self._retired:
                raise RetiredError("the station has been stopped")
            name, instrument = command["command"], self.equipment.instrument
            if name == TRIGGER:
                record = self._cycle(Cue(time.monotonic_ns()))
                if self.settings.trigger == "command" and self._readings == self._cycles:
                    self.stop()
                return {"record": record}
            state = self._store.state(self.name)
            if name in self._observer.view.commands:
                frames = self.feed.frames_since(time.monotonic_ns())
                answer = self._observer.view.commands[name](command, frames, instrument)
                events = [records.Event(self.name, clock.now(), name, answer)]
            else:
                answer, events, state = obey_task_command(
                    self.name, self.settings, instrument.task, state, command, clock.now()
                )
            self._commit(events, state, None)
            return answer

    def glimpse(self, patience_s: float) -> Observation | None:
        """What the next reading sees or, if none comes in time, an extra look that is not stored.

        None where a look could cost a reading: of a part that arrives, or of a folder's photo.
        """
        with self._seeing:
            if self._seeing.wait(patience_s) and self.last_seen:
                return self.last_seen[1]
        if self.settings.trigger == "arrival" or self.feed.settings.uses_up_photos:
            return None
        with self._turn:
            stopped = self._stopping.is_set()
            return None if stopped else self._observer.observe(Cue(time.monotonic_ns()))

    def health(self) -> Values:
        newest, loaded = self._newest, self.equipment.instrument.model
        return {
            "task": self.settings.task,
            "title": self.settings.title,
            "trigger": self.settings.trigger,
            "camera_problem": self.feed.problem,
            "every_s": self.settings.every,
            "model": newest.model if newest else loaded and loaded.name,
            "status": newest and newest.status,
            "reason": newest and newest.reason,
            "alarms": list(newest.alarms) if newest else [],
            "valid_for_s": self.settings.valid_for_s,
            "readings": self._readings,
            "skipped": self._trigger.schedule.skipped,
        }

    def _wait(self, seconds: float) -> bool:
        self.pulse.waits(seconds)
        return self._stopping.wait(seconds)

    def _fault(self, capture: Capture) -> str | None:
        with self._turn:
            return self._observer.fault(capture)

    def _cycle(self, cue: Cue) -> Values:
        seen = self._observer.observe(cue)
        frames, measurement, moment = seen.frames, seen.measurement, _moment_of(seen.taken_ns)
        instrument, state = self.equipment.instrument, self._store.state(self.name)
        photo = self._evidence.photo(instrument.task, frames, measurement)
        outcome = interpret(self.name, self.settings, instrument, state, measurement, moment)
        record, *_ = self._commit([outcome.reading, *outcome.events], outcome.state, photo)
        self._newest = outcome.reading
        self._readings += 1
        with self._seeing:
            self.last_seen = record["seq"], seen
            self._seeing.notify_all()
        return record

    def _commit(
        self, entries: Sequence[Reading | records.Event], state: Values, photo: bytes | None
    ) -> list[Values]:
        with self._commit_lock:
            if self._retired:
                raise RetiredError("the station was stopped before it could commit")
            committed = self._store.commit(entries, state=(self.name, state), photo=photo)
        for record in committed:
            if record["kind"] == "event":
                log.info("station %s: %s", self.name, record["event"])
        return committed


def _moment_of(monotonic_ns: int) -> clock.Moment:
    now, ago_s = clock.now(), (time.monotonic_ns() - monotonic_ns) / 1e9
    return replace(now, unix_s=now.unix_s - ago_s, uptime_s=now.uptime_s - ago_s)
