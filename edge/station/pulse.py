"""Whether a station is still making progress, and how often its model is unsure."""

import time
from collections import deque

from edge.formats.records import Reading
from edge.station.settings import StationSettings

# For a commit on a slow disk, and for a command that has the station's turn.
_SPARE_S = 60
_WINDOW = 100
_LEAST_READINGS = 10


class Pulse:
    def __init__(self, settings: StationSettings, longest_grab_s: float) -> None:
        # Loading a new model and measuring each have the station's timeout.
        self._longest_cycle_s = longest_grab_s + 2 * settings.timeout + _SPARE_S
        self._due_at = time.monotonic()
        self._model: str | None = None
        self._uncertain: deque[bool] = deque(maxlen=_WINDOW)

    def waits(self, seconds: float) -> None:
        self._due_at = time.monotonic() + seconds

    @property
    def has_stopped(self) -> bool:
        return time.monotonic() > self._due_at + self._longest_cycle_s

    def note(self, reading: Reading) -> None:
        if reading.model != self._model:
            self._model = reading.model
            self._uncertain.clear()
        if reading.status != "invalid":
            self._uncertain.append(reading.status == "uncertain")

    @property
    def uncertain_pct(self) -> float | None:
        """Of the present model's last measured readings."""
        recent = self._uncertain.copy()
        return round(100 * sum(recent) / len(recent)) if len(recent) >= _LEAST_READINGS else None
