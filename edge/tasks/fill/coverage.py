"""Which levels a model was taught. A bin at any other is read as one of those."""

import logging
from collections.abc import Sequence

import numpy as np

from edge.inference.arrays import Array
from edge.tasks.fill.levels import Span

# A label vouches for the levels this near it, so steps of a quarter cover the scale.
_REACH_POINTS = 15

log = logging.getLogger(__name__)


def find_gaps(labels: Sequence[Span | None], gaps_before: Array | None = None) -> Array:
    """A row for each stretch of the scale that is far from every label: its two ends.

    For a model that starts from another, only the other's gaps can remain.
    """
    levels = np.arange(101)
    untaught = np.ones(len(levels), bool)
    for label in filter(None, labels):
        untaught &= (levels < label.low - _REACH_POINTS) | (levels > label.high + _REACH_POINTS)
    if gaps_before is not None:
        untaught &= ((gaps_before[:, :1] <= levels) & (levels <= gaps_before[:, 1:])).any(axis=0)
    gaps = np.flatnonzero(np.diff(untaught, prepend=False, append=False)).reshape(-1, 2) - (0, 1)
    for low, high in gaps:
        log.warning("no label is near %d-%d%%, so those levels get misread; add some", low, high)
    return gaps


def taught_share(gaps: Array, level_pct: float) -> float:
    """Of the levels that may have been read as this one, the share that were taught."""
    width = 2 * _REACH_POINTS
    beside = (gaps[:, 0] - width < level_pct) & (level_pct < gaps[:, 1] + width)
    return float(width / (width + np.sum(gaps[beside, 1] - gaps[beside, 0] + 1)))
