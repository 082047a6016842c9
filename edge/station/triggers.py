"""When a station without a timer makes a reading: a part has arrived, or it cannot see."""

from collections.abc import Callable

from edge.cameras.feed import Feed
from edge.cameras.protocol import Capture
from edge.errors import PerchError
from edge.station.arrivals import Arrivals
from edge.station.observer import Cue
from edge.station.settings import StationSettings


class Watch:
    """A fault is a reading at once, and then one each `every` for as long as it lasts."""

    def __init__(
        self, settings: StationSettings, feed: Feed, can_see: Callable[[Capture], bool]
    ) -> None:
        self._feed = feed
        self._can_see = can_see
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
        fault = [Cue(due_ns)] if check_is_due or not had_failed else []
        try:
            capture = self._feed.capture_since(due_ns)
            if check_is_due and not self._can_see(capture):
                return [Cue(due_ns, capture)]
            parts = self._arrivals.see(capture) if self._arrivals else []
        except PerchError:
            # The reading meets the same fault, and names it.
            return fault
        self._has_failed = False
        return [Cue(part.taken_ns, part) for part in parts]
