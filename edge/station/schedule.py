"""A timer on the monotonic clock that neither drifts nor catches up."""

import time
from collections.abc import Callable, Iterator


class Schedule:
    """Ticks at whole periods after an epoch, so that stations with one epoch are due together."""

    def __init__(
        self, period_s: float, epoch_ns: int, clock_ns: Callable[[], int] = time.monotonic_ns
    ) -> None:
        self.skipped = 0
        self._period_ns = round(period_s * 1e9)
        self._epoch_ns = epoch_ns
        self._clock_ns = clock_ns

    def ticks(
        self,
        first_ns: int,
        stopped_within: Callable[[float], bool],
        owed_until_ns: Callable[[], int] = lambda: -1,
    ) -> Iterator[int]:
        """Yield each due time as it comes.

        Those that pass while the caller works are skipped, except up to `owed_until_ns`.
        """
        due_ns = first_ns
        while not stopped_within(max(0, due_ns - self._clock_ns()) / 1e9):
            yield due_ns
            next_tick = self._ticks_until(due_ns) + 1
            if next_tick > self._ticks_until(owed_until_ns()):
                passed = self._ticks_until(self._clock_ns()) + 1 - next_tick
                self.skipped += passed
                next_tick += passed
            due_ns = self._epoch_ns + next_tick * self._period_ns

    def _ticks_until(self, time_ns: int) -> int:
        return (time_ns - self._epoch_ns) // self._period_ns
