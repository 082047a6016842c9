"""When a bin will be full, and how sure that is."""

from dataclasses import dataclass

import numpy as np

from edge.formats.records import Values
from edge.inference.arrays import Array
from edge.tasks.fill.rhythm import WEEK_H, expected_rise
from edge.tasks.fill.smoothing import Smoother

# From a third of a second to eight weeks, in steps of under 2%.
_AHEAD_H = np.concatenate([[0], np.geomspace(1e-4, 8 * WEEK_H, 1000)])
# The 10th and the 90th percentile of a normal distribution.
_DEVIATIONS = {"time_to_full_h": 0, "time_to_full_low_h": 1.28, "time_to_full_high_h": -1.28}
_TRIAL_POINTS = 25
# A model misreads one heap in the same way every time, which no filter can see.
_BIAS_POINTS = 5


@dataclass
class Scatter:
    """How far the true rise strays from the usual one, learnt from one stretch after another."""

    # In squared points for each point risen.
    variance: float = 3
    usual: float = 0
    risen: float = 0

    def learn(self, usual: float, risen: float) -> None:
        self.usual += usual
        self.risen += risen
        if (stretch := max(self.usual, self.risen)) >= _TRIAL_POINTS:
            self.variance += 0.1 * ((self.risen - self.usual) ** 2 / stretch - self.variance)
            self.usual = self.risen = 0


def time_to_full(
    smoother: Smoother, scatter: Scatter, rates: Array, now_h: float, full_pct: float
) -> Values:
    """In hours, with an interval; None where that is over eight weeks."""
    rises = smoother.rise(expected_rise(rates, now_h, _AHEAD_H)).clip(0)
    deviations = np.sqrt(smoother.covariance[0][0] + _BIAS_POINTS**2 + scatter.variance * rises)

    def reached(levels: Array) -> float | None:
        full = levels >= full_pct
        return float(f"{_AHEAD_H[full.argmax()]:.3g}") if full.any() else None

    return {
        name: reached(smoother.level + rises + count * deviations)
        for name, count in _DEVIATIONS.items()
    }
