"""Labels that look wrong."""

from collections.abc import Sequence

import numpy as np

from edge.formats.records import Values
from edge.tasks.fill.head import Estimate
from edge.tasks.fill.levels import MAX_LEVEL_PCT, NO_BIN, Span
from edge.tasks.fill.trust import TOLERANCE_POINTS
from edge.tasks.sample import Sample

_MOST_LISTED = 20


def suspect_labels(
    samples: Sequence[Sample], labels: Sequence[Span | None], left_out: Sequence[Estimate]
) -> list[Values]:
    """The photos that the others teach to read very differently from their label, worst first."""
    levels = [estimate.level_pct for estimate in left_out]
    misses = np.array(list(map(_miss, labels, levels)))
    least = max(TOLERANCE_POINTS, 5 * np.median(misses))
    return [
        {
            "file": samples[row].file,
            "label": samples[row].cells["label"],
            "looks_like": NO_BIN if (level := levels[row]) is None else f"{level:.0f}",
            "where": samples[row].where,
        }
        for row in np.argsort(-misses)[:_MOST_LISTED]
        if misses[row] > least
    ]


def _miss(label: Span | None, level: float | None) -> float:
    if label is None or level is None:
        return MAX_LEVEL_PCT * ((label is None) != (level is None))
    return label.distance(level)
