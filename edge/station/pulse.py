"""Whether a station is still making progress."""

import time

from edge.station.settings import StationSettings

# For a commit on a slow disk, and for a command that has the station's turn.
_SPARE_S = 60


class Pulse:
    def __init__(self, settings: StationSettings, longest_grab_s: float) -> None:
        # Loading a new model and measuring each have the station's timeout.
        self._longest_cycle_s = longest_grab_s + 2 * settings.timeout + _SPARE_S
        self._due_at = time.monotonic()

    def waits(self, seconds: float) -> None:
        self._due_at = time.monotonic() + seconds

    @property
    def has_stopped(self) -> bool:
        return time.monotonic() > self._due_at + self._longest_cycle_s
