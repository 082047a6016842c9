"""Which levels a model was taught. A bin at any other is read as one of those."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from edge.inference.arrays import Array
from edge.tasks.fill.levels import Span

# A label vouches for the levels this near it, so steps of a quarter cover the scale.
_REACH_POINTS = 15
# A bin beyond the last label is mostly read within this many points of that label.
_END_POINTS = 10
_SHORTFALL_POINTS = 5
_LEVELS = np.arange(101)

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Coverage:
    """The fields are arrays of the model file."""

    # A row for each stretch of the scale that is far from every label: its two ends.
    gaps: Array = field(default_factory=lambda: np.zeros((0, 2)))
    # A reading below the first or above the second may be of a bin beyond all labels.
    trusted_levels: Array = field(default_factory=lambda: np.array([-np.inf, np.inf]))

    def trusts(self, level_pct: float) -> bool:
        return bool(self.trusted_levels[0] <= level_pct <= self.trusted_levels[1])

    def taught_share(self, level_pct: float) -> float:
        """Of the levels that may have been read as this one, the share that were taught."""
        lows, highs = self.gaps.T
        widths, span = highs - lows + 1, 2 * _REACH_POINTS
        beside = (lows - span < level_pct) & (level_pct < highs + span)
        share = span / (span + widths[beside].sum())
        if np.isfinite(self.trusted_levels).any():
            # On a new container, a level beyond the labels can be read as any other.
            share = min(share, 1 - widths.sum() / len(_LEVELS))
        return float(share)


def find_coverage(labels: Sequence[Span | None], start: Coverage | None = None) -> Coverage:
    """Of these labels, together with those of the model that the fit starts from."""
    spans = [label for label in labels if label]
    untaught = ~_within([(s.low - _REACH_POINTS, s.high + _REACH_POINTS) for s in spans])
    low = min(s.middle for s in spans) + _END_POINTS if untaught[0] else -np.inf
    high = max(s.middle for s in spans) - _END_POINTS if untaught[-1] else np.inf
    if start:
        untaught &= _within(start.gaps.tolist())
        low, high = min(low, start.trusted_levels[0]), max(high, start.trusted_levels[1])
    gaps = np.flatnonzero(np.diff(untaught, prepend=False, append=False)).reshape(-1, 2) - (0, 1)
    for gap in gaps:
        log.warning("no label is near %d-%d%%, so those levels get misread; add some", *gap)
    return Coverage(gaps, np.array([low, high]))


def check_full_is_taught(labels: Sequence[Span | None], full_pct: float) -> None:
    """Readings stay a little under the fullest label, so an alarm that near it comes late."""
    highest = max(label.middle for label in labels if label)
    if highest < min(full_pct + _SHORTFALL_POINTS, 100):
        log.warning(
            "the fullest label is %g%%, so the alarm `full` at %g%% may come late or never; "
            "label fuller bins, or lower the station's full_pct",
            highest,
            full_pct,
        )


def _within(stretches: Sequence[Sequence[float]]) -> Array:
    lows, highs = np.reshape(stretches, (-1, 2)).T[..., None]
    return ((lows <= _LEVELS) & (highs >= _LEVELS)).any(axis=0)
