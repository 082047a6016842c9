"""A Kalman filter on the level, which one or two wild readings do not move."""

import math
from dataclasses import dataclass, field
from statistics import median
from typing import Any

import numpy as np

# So many readings in a row must agree that the level has jumped.
JUMP_READINGS = 3
_LEAST_JUMP_POINTS = 15
# The pace is the rate against the usual one. It forgets itself over this many points of filling.
_PACE_POINTS = 12
_PACE_VARIANCE = 0.25
_LEAST_NOISE = 0.25
# Squared points that the level may stray from what is expected: a reading, an hour, a point risen.
_STRAY = 0.02, 0.5, 0.1


@dataclass
class Smoother:
    level: float
    pace: float = 1
    # Of the level and the pace.
    covariance: list[list[float]] = field(default_factory=lambda: [[9, 0], [0, _PACE_VARIANCE]])
    # The variance of a reading, learnt from the readings.
    noise: float = 9
    surprise: float = 0
    doubted: list[float] = field(default_factory=list)

    def rise(self, usual: Any) -> Any:
        """The points to expect at the present pace, where `usual` is expected at the usual one."""
        return usual + (self.pace - 1) * _remembered(usual)

    def update(self, reading: float, usual: float, hours: float) -> bool:
        """Take in a reading. True if the level has jumped, rather than followed it."""
        kept = math.exp(-usual / _PACE_POINTS)
        motion = np.array([[1, _remembered(usual)], [0, kept]])
        # Over a long gap, all that was expected may well have failed to come.
        drift = np.dot(_STRAY, (1, hours, usual)) + usual**2 * (1 - kept) ** 2
        stray = np.diag([drift, _PACE_VARIANCE * (1 - kept**2)])
        covariance = motion @ self.covariance @ motion.T + stray
        expected = self.level + self.rise(usual)
        surprise, variance = reading - expected, covariance[0, 0] + self.noise
        gate = max(_LEAST_JUMP_POINTS, 3.5 * math.sqrt(variance))
        # A bin may be emptied during a long gap, however unsure that has made the filter.
        if surprise > gate or reading < self.level - max(_LEAST_JUMP_POINTS, 3.5 * self.noise**0.5):
            return self._doubt(reading)
        gains = covariance[0] / variance
        self.level = float(expected + gains[0] * surprise)
        self.pace = max(float(1 + (self.pace - 1) * kept + gains[1] * surprise), 0)
        self.covariance = (covariance - np.outer(gains, covariance[0])).tolist()
        # A surprise that lasts is the filter's lag. Taken for noise, it would add to the lag.
        jitter = min((surprise - self.surprise) ** 2 / (2 * variance), 9)
        self.noise = max(float(self.noise * (0.98 + 0.02 * jitter)), _LEAST_NOISE)
        self.surprise, self.doubted = float(surprise), []
        return False

    def _doubt(self, reading: float) -> bool:
        same_side = [d for d in self.doubted if (d > self.level) == (reading > self.level)]
        self.doubted = [*same_side, reading][-JUMP_READINGS:]
        still_falling = reading < min(self.level, self.doubted[0] - _LEAST_JUMP_POINTS)
        if len(self.doubted) < JUMP_READINGS or still_falling:
            return False
        vars(self).update(vars(Smoother(median(self.doubted), noise=self.noise)))
        return True


def _remembered(usual: Any) -> Any:
    return _PACE_POINTS * (1 - np.exp(-usual / _PACE_POINTS))
