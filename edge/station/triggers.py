"""When a station without a timer makes a reading: a part has arrived, or it cannot see."""

from collections.abc import Callable

from edge.cameras.feed import Feed
from edge.cameras.protocol import Capture
from edge.station.arrivals import Arrivals
from edge.station.observer import Cue
from edge.station.settings import StationSettings

# A bare belt has as little detail as these faults leave.
_LIKE_A_BARE_LINE = ("blurred", "blocked")


class Watch:
    """A fault is a reading at once, and then one each `every` for as long as it lasts."""

    def __init__(
        self, settings: StationSettings, feed: Feed, fault: Callable[[Capture], str | None]
    ) -> None:
        self._feed = feed
        self._fault = fault
        self._arrivals = Arrivals(settings.region) if settings.trigger == "arrival" else None
        self._period_ns = round(settings.every * 1e9)
        self._next_check_ns = 0
        self._has_failed = False

    def cues(self, due_ns: int) -> list[Cue]:
        if self._arrivals is None and not self._feed.settings.is_live:
            # A check would use up a folder's photos.
            return []
        check_is_due = due_ns >= self._next_check_ns
        if check_is_due:
            self._next_check_ns = due_ns + self._period_ns
        had_failed, self._has_failed = self._has_failed, True
        try:
            capture = self._feed.capture_since(due_ns)
            parts = self._arrivals.see(capture) if self._arrivals else []
            if check_is_due and capture not in parts and self._is_blind(capture):
                parts.append(capture)
        except Exception as error:
            return [Cue(due_ns, error=error)] if check_is_due or not had_failed else []
        self._has_failed = False
        return [Cue(part.taken_ns, part) for part in parts]

    def _is_blind(self, capture: Capture) -> bool:
        fault = self._fault(capture)
        if fault in _LIKE_A_BARE_LINE:
            return self._arrivals is not None and self._arrivals.is_covered
        return fault is not None
