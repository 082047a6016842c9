"""How fast a bin fills in each hour of the week. It needs no time zone and no shift plan."""

from dataclasses import dataclass, field

import numpy as np

from edge.inference.arrays import Array

HOUR_S = 3600
WEEK_H = 168

# Each hour of the week comes round once a week, so this is a memory of about a month.
_MEMORY_H = 4
# The other days count as much as this many weeks of the hour itself.
_PRIOR_H = 2
_NEIGHBOURS = np.arange(-3, 4)


@dataclass
class Rhythm:
    """Times are in hours since 1970. Each list has an entry for each hour of the week."""

    risen: list[float] = field(default_factory=lambda: [0] * WEEK_H)
    watched_h: list[float] = field(default_factory=lambda: [0] * WEEK_H)

    def learn(self, now_h: float, hours: float, points: float) -> None:
        """The level rose by `points` in the last `hours`."""
        # Copies, because the lists came from a state that is already committed.
        self.risen, self.watched_h = self.risen[:], self.watched_h[:]
        first, last = int(now_h - hours), int(now_h)
        for hour in range(first, last + 1):
            share = (
                1 if first == last else (min(hour + 1, now_h) - max(hour, now_h - hours)) / hours
            )
            slot, kept = hour % WEEK_H, 1 - share * hours / _MEMORY_H
            for sums, amount in ((self.risen, points), (self.watched_h, hours)):
                total = kept * sums[slot] + share * amount
                # The state is written with every reading, so finished hours are kept short.
                sums[slot] = total if hour == last else round(total, 3)

    def mean_rate(self) -> float:
        return max(sum(self.risen), 0) / max(sum(self.watched_h), 1e-9)

    def rates(self) -> Array:
        """Points an hour. An hour that was seldom seen follows the same hour of other days."""
        risen, watched, mean = np.array(self.risen), np.array(self.watched_h), self.mean_rate()
        if not mean:
            return np.zeros(WEEK_H)
        by_hour = [sums.reshape(7, 24).sum(axis=0) for sums in (risen, watched)]
        daily = np.tile((by_hour[0] + 0.2 * mean) / (by_hour[1] + 0.2), 7).clip(0)
        # Where the hours around it were quiet, as at a weekend, so is this one.
        around = (np.arange(WEEK_H)[:, None] + _NEIGHBOURS) % WEEK_H
        busy = (risen[around].sum(1) + mean / 2) / ((daily * watched)[around].sum(1) + mean / 2)
        return ((risen + _PRIOR_H * daily * busy) / (watched + _PRIOR_H)).clip(0)


def expected_rise(rates: Array, from_h: float, hours: Array | float) -> Array:
    """The points that `rates` add in so many hours."""
    sums = np.concatenate([[0], rates.cumsum()])

    def so_far(time_h: Array | float) -> Array:
        weeks, rest = np.divmod(time_h, WEEK_H)
        return weeks * sums[-1] + np.interp(rest, np.arange(WEEK_H + 1), sums)

    start = from_h % WEEK_H
    return so_far(start + hours) - so_far(start)
