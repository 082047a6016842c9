"""From a camera's frames to a measurement. Every failure becomes an invalid one."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

from edge.cameras.feed import Feed
from edge.cameras.protocol import CameraError, Capture
from edge.errors import InputError
from edge.optics.frame import Frames
from edge.station.equipment import Equipment
from edge.station.settings import StationSettings
from edge.station.view import Sight, View
from edge.tasks.protocol import Measurement
from edge.tasks.taught import from_other_view
from edge.worker import StalledError, Worker

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Cue:
    """A reading that is due, at a monotonic time. Without a capture, the camera is asked."""

    due_ns: int
    capture: Capture | None = None
    # What kept a station from watching for parts. It becomes the invalid reading.
    error: Exception | None = None


@dataclass(frozen=True)
class Observation:
    """The region's frames, as far as they could be had, and their measurement."""

    taken_ns: int
    frames: Frames
    measurement: Measurement


class Observer:
    """Silence must never mean that all is well, so its calls raise nothing."""

    def __init__(self, name: str, settings: StationSettings, feed: Feed, folder: Path) -> None:
        self.equipment = Equipment(name, settings)
        self.view = View(settings, feed.settings, folder)
        self._name = name
        self._feed = feed
        self._timeout_s = settings.timeout
        self._worker = Worker(f"measure {name}")
        self._problem: str | None = None

    def observe(self, cue: Cue) -> Observation:
        try:
            if cue.error is not None:
                raise cue.error
            capture = cue.capture or self._feed.capture_since(cue.due_ns)
            sight = self._look(capture)
        except Exception as error:
            reason = "bad_region" if isinstance(error, InputError) else _reason(error)
            return Observation(cue.due_ns, {}, self._invalid(reason, error))
        try:
            measurement = self._worker.call(lambda: self._measure(sight), self._timeout_s)
            self._problem = None
        except Exception as error:
            measurement = self._invalid(_reason(error), error)
        return Observation(capture.taken_ns, sight.frames, measurement)

    def fault(self, capture: Capture) -> str | None:
        """The reason why these frames would not be measured, if there is one."""
        try:
            sight = self._look(capture)
        except Exception as error:
            return _reason(error)
        return sight.reason if sight.status == "invalid" else None

    def close(self) -> None:
        self._worker.close()

    def _look(self, capture: Capture) -> Sight:
        self._worker.call(self.equipment.refresh, self._timeout_s)
        sight = self.view.look(capture.frames, self.equipment.instrument)
        return replace(sight, values={**capture.values, **sight.values})

    def _measure(self, sight: Sight) -> Measurement:
        if sight.status == "invalid":
            return Measurement("invalid", reason=sight.reason)
        measurement = self.equipment.instrument.measure(sight.frames)
        if measurement.status == "invalid":
            return measurement
        measurement = replace(measurement, values={**measurement.values, **sight.values})
        return measurement if sight.status == "ok" else from_other_view(measurement)

    def _invalid(self, reason: str, error: Exception) -> Measurement:
        # A fault that lasts a month is logged once.
        if (problem := f"{reason}: {error}") != self._problem:
            self._problem = problem
            trace = error if reason == "failed" else None
            log.warning("station %s: %s", self._name, problem, exc_info=trace)
        return Measurement("invalid", reason=reason)


def _reason(error: Exception) -> str:
    if isinstance(error, CameraError):
        return error.reason
    return "stalled" if isinstance(error, StalledError) else "failed"
