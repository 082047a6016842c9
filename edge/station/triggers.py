"""When a station makes a reading: its timer ticks, a part has arrived, or it cannot see."""

from collections.abc import Callable, Iterator

from edge.cameras.feed import Feed
from edge.cameras.protocol import Capture
from edge.station.arrivals import Arrivals
from edge.station.observer import Cue
from edge.station.schedule import Schedule
from edge.station.settings import StationSettings

# A bare belt has as little detail as these faults leave.
_LIKE_A_BARE_LINE = ("blurred", "blocked")


class Trigger:
    """Without a timer, a fault is a reading at once, and then one each `every` while it lasts."""

    def __init__(
        self,
        settings: StationSettings,
        feed: Feed,
        fault: Callable[[Capture], str | None],
        epoch_ns: int,
    ) -> None:
        period_s = settings.watch_every if settings.trigger == "arrival" else settings.every
        self.schedule = Schedule(period_s, epoch_ns)
        self._is_timer = settings.trigger == "timer"
        self._feed = feed
        self._fault = fault
        self._arrivals = Arrivals(settings.region) if settings.trigger == "arrival" else None
        self._period_ns = round(settings.every * 1e9)
        self._next_check_ns = 0
        self._has_failed = False

    def cues(self, first_ns: int, stopped_within: Callable[[float], bool]) -> Iterator[Cue]:
        ticks = self.schedule.ticks
        if self._is_timer:
            # Each tick that passes while the camera keeps us waiting in vain is a record too.
            return map(Cue, ticks(first_ns, stopped_within, lambda: self._feed.blind_until_ns))
        return (cue for tick in ticks(first_ns, stopped_within) for cue in self._watch(tick))

    def _watch(self, due_ns: int) -> list[Cue]:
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
