"""When bins come and go in one bay, and how full they are."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from edge.simulation.light import DAY, HOUR, WEEK

_SHIFTS = 16 * HOUR
_WORKDAYS = 5
_LOADS = 12


@dataclass(frozen=True)
class BinTruth:
    """`level_pct` is the heap's mean height against the rim, and None while the bay is empty."""

    stay: int
    level_pct: float | None

    @property
    def label(self) -> str:
        """As a row of labels.csv would have it."""
        if self.level_pct is None:
            return "no_bin"
        return "overfilled" if self.level_pct > 100 else f"{self.level_pct:.0f}"


def worked(seconds: float) -> float:
    """The working time so far: two shifts from 06:00 to 22:00, Monday to Friday."""
    weeks, rest = divmod(seconds, WEEK)
    days, rest = divmod(rest, DAY)
    this_week = min(days * _SHIFTS + min(rest, _SHIFTS), _WORKDAYS * _SHIFTS)
    return weeks * _WORKDAYS * _SHIFTS + this_week


def bin_at(seed: int, bay: int, seconds: float, fill_hours: float) -> BinTruth:
    """Each stay has a slot of working time, so that any moment is found without its history."""
    head_start = 0.12 + 0.4 * bay
    stay, share = divmod(worked(seconds) / (fill_hours * HOUR) + head_start, 1)
    shares, levels = _course(seed, bay, int(stay))
    if not shares[0] <= share < shares[-1]:
        return BinTruth(int(stay), None)
    return BinTruth(int(stay), float(np.interp(share, shares, levels)))


@lru_cache(maxsize=16)
def _course(seed: int, bay: int, stay: int) -> tuple[list[float], list[float]]:
    """Levels through a slot: empty at first, rising unevenly, then waiting for the truck."""
    rng = np.random.default_rng([seed, bay, stay])
    placed, removed = rng.uniform(0.02, 0.05), rng.uniform(0.88, 0.98)
    final = rng.uniform(106, 118) if rng.random() < 0.35 else rng.uniform(88, 99)
    rise = rng.gamma(4, size=_LOADS).cumsum()
    shares = [placed, *np.linspace(placed + 0.04, removed - 0.06, _LOADS + 1), removed]
    return shares, [0, 0, *(final * rise / rise[-1]), final]
