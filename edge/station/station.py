"""A station's cycle, on its own thread: grab, measure, commit."""

import logging
from collections.abc import Callable
from itertools import islice
from threading import Event, Lock, Thread

from edge import clock
from edge.cameras.feed import Feed
from edge.cameras.protocol import CameraError
from edge.errors import InputError
from edge.formats.records import Reading, Values
from edge.optics.frame import Frames
from edge.optics.photos import encode_jpeg
from edge.station.equipment import Equipment
from edge.station.history import interpret
from edge.station.schedule import Schedule
from edge.station.settings import StationSettings
from edge.store.store import Store
from edge.tasks.protocol import Measurement
from edge.worker import StalledError, Worker

log = logging.getLogger(__name__)


class Station:
    """Building one loads its instrument, and raises PerchError if its settings cannot work."""

    def __init__(self, name: str, settings: StationSettings, feed: Feed, store: Store) -> None:
        self.name = name
        self.settings = settings
        self.feed = feed
        self._store = store
        self._equipment = Equipment(name, settings)
        self._stopping = Event()
        self._commit_lock = Lock()
        self._retired = False
        self._newest: Reading | None = None
        self._readings = 0
        self._problem: str | None = None

    def start(
        self, epoch_ns: int, first_ns: int, cycles: int | None, on_done: Callable[[], None]
    ) -> None:
        """Measure at `first_ns`, then on the timer. `on_done` is called after the last cycle."""
        self._schedule = Schedule(self.settings.every, epoch_ns)
        self._worker = Worker(f"measure {self.name}")
        ticks = islice(self._schedule.ticks(first_ns, self._stopping.wait), cycles)

        def run() -> None:
            for due_ns in ticks:
                try:
                    self._cycle(due_ns)
                except Exception:
                    log.exception("station %s: a reading could not be committed", self.name)
            self._worker.close()
            on_done()

        self._thread = Thread(target=run, name=f"station {self.name}", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """Begin no further cycle."""
        self._stopping.set()

    def retire(self, timeout_s: float) -> None:
        """After `stop`, give the cycle under way this long. Nothing is committed afterwards."""
        self._thread.join(timeout_s)
        with self._commit_lock:
            self._retired = True

    def health(self) -> Values:
        newest = self._newest
        return {
            "task": self.settings.task,
            "title": self.settings.title,
            "every_s": self.settings.every,
            "model": newest and newest.model,
            "status": newest and newest.status,
            "reason": newest and newest.reason,
            "alarms": list(newest.alarms) if newest else [],
            "readings": self._readings,
            "skipped": self._schedule.skipped,
        }

    def _cycle(self, due_ns: int) -> None:
        moment = clock.now()
        frames, measurement = self._observe(due_ns)
        photo = encode_jpeg(next(iter(frames.values()))) if frames else None
        with self._commit_lock:
            if self._retired:
                return
            instrument, state = self._equipment.instrument, self._store.state(self.name)
            outcome = interpret(self.name, self.settings, instrument, state, measurement, moment)
            self._store.commit(
                [outcome.reading, *outcome.events], state=(self.name, outcome.state), photo=photo
            )
        self._newest = outcome.reading
        self._readings += 1
        for event in outcome.events:
            log.info("station %s: %s", self.name, event.event)

    def _observe(self, due_ns: int) -> tuple[Frames, Measurement]:
        """Every failure becomes an invalid measurement: silence must never mean all is well."""
        try:
            grabbed = self.feed.frames_since(due_ns)
            frames = {band: self.settings.geometry.apply(frame) for band, frame in grabbed.items()}
        except CameraError as error:
            return {}, self._invalid(error.reason, error)
        except InputError as error:
            return {}, self._invalid("bad_region", error)
        try:
            measurement = self._worker.call(lambda: self._measure(frames), self.settings.timeout)
        except Exception as error:
            reason = "stalled" if isinstance(error, StalledError) else "failed"
            return frames, self._invalid(reason, error)
        self._problem = None
        return frames, measurement

    def _measure(self, frames: Frames) -> Measurement:
        self._equipment.refresh()
        return self._equipment.instrument.measure(frames)

    def _invalid(self, reason: str, error: Exception) -> Measurement:
        # A fault that lasts a month is logged once.
        if (problem := f"{reason}: {error}") != self._problem:
            self._problem = problem
            trace = error if reason == "failed" else None
            log.warning("station %s: %s", self.name, problem, exc_info=trace)
        return Measurement("invalid", reason=reason)
