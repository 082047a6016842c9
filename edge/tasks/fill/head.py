"""From a descriptor to a level."""

from dataclasses import dataclass, field

import numpy as np

from edge.inference.arrays import Array
from edge.tasks.fill.levels import MAX_LEVEL_PCT, OVER_THE_RIM

RUNG_POINTS = 5
RUNGS = np.arange(0, MAX_LEVEL_PCT, RUNG_POINTS)


@dataclass(frozen=True)
class Estimate:
    level_pct: float | None
    # The photo lies between those with a bin and those with none.
    bin_unclear: bool = False


@dataclass(frozen=True, eq=False)
class Head:
    """Two readers. In each, a column is an output and the last row is its offset.

    The fields are arrays of the model file. A model that has only `head` is read by that alone.
    """

    # From what is in view, wherever it is: the level, then empty, overfilled and no bin.
    # It is coarse, and carries over to containers that it never saw.
    head: Array
    # From the whole descriptor: whether the level is over each of the rungs.
    # It is exact, but only near the taught photos.
    ladder: Array | None = None
    steepness: Array = field(default_factory=lambda: np.array(1.0))
    # The distance from the taught photos at which the two count the same.
    reach: Array = field(default_factory=lambda: np.array(0.0))

    def outputs(self, descriptors: Array) -> tuple[Array, Array]:
        """Those of `head` and of `ladder`, for one descriptor or for many."""
        coarse = descriptors[..., 0, :] @ self.head[:-1] + self.head[-1]
        if self.ladder is None:
            return coarse, rung_targets(coarse[..., 0])
        whole = descriptors.reshape(*descriptors.shape[:-2], -1)
        return coarse, whole @ self.ladder[:-1] + self.ladder[-1]

    def estimate(self, descriptor: Array, distance: float) -> Estimate:
        coarse, rungs = self.outputs(descriptor)
        level = blend(coarse[0], climb(rungs, self.steepness), distance, self.reach)
        return settle(float(level), *coarse[1:])


def rung_targets(levels: Array) -> Array:
    return ((levels[..., None] - RUNGS) / RUNG_POINTS).clip(0, 1)


def climb(rungs: Array, steepness: Array | float) -> Array:
    return RUNG_POINTS * (0.5 + steepness * (rungs - 0.5)).clip(0, 1).sum(axis=-1)


def blend(coarse: Array, exact: Array, distance: Array | float, reach: Array | float) -> Array:
    near = reach**4 / (reach**4 + distance**4 + 1e-30)
    return near * exact + (1 - near) * coarse


def settle(level: float, empty: float, overfilled: float, no_bin: float) -> Estimate:
    # A regression only nears the ends of the scale, so each end has an output of its own.
    if empty > 0.5 and level <= 10:
        level = 0
    elif overfilled > 0.5 and level > 90:
        level = min(max(level, OVER_THE_RIM.low), MAX_LEVEL_PCT)
    else:
        level = min(max(level, 0), 100)
    return Estimate(None if no_bin > 0.5 else round(float(level), 1), bool(0.35 < no_bin < 0.65))
