"""How far to believe an estimate, judged by how the model did on photos that it had not seen."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from edge.inference.arrays import Array
from edge.tasks.fill.coverage import Coverage
from edge.tasks.fill.head import Estimate
from edge.tasks.fill.levels import Span, level_class
from edge.tasks.protocol import Measurement

TOLERANCE_POINTS = 10

_FEWEST_TRIALS = 20


@dataclass(frozen=True)
class Trial:
    """A photo that was read by a model that had not seen it."""

    label: Span | None
    found: Estimate
    distance: float
    # Trials that stand or fall together, as those of one new stay do, have the same number.
    # It is negative for a single photo left out of a stay that was taught.
    cluster: int


@dataclass(frozen=True, eq=False)
class Trust:
    """The fields are arrays of the model file."""

    # For each left-out photo: its distance, whether it was read as no bin, and whether rightly.
    trial_distances: Array
    trial_no_bin: Array
    trial_right: Array
    trial_clusters: Array | None = None

    def share_right(self, distance: float, no_bin: bool) -> float:
        """Among like trials at about this distance."""
        clusters = self.trial_clusters
        if clusters is None:
            clusters = np.arange(len(self.trial_right))
        # Photos of a taught stay say nothing of how a new stay will be read.
        in_taught_stay = distance <= self.trial_distances[clusters < 0].max(initial=-1)
        alike = np.flatnonzero((self.trial_no_bin == no_bin) & ((clusters < 0) == in_taught_stay))
        nearest = alike[np.abs(self.trial_distances[alike] - distance).argsort()]
        # The photos of two or three stays are too few trials, however many photos they are.
        firsts = np.sort(np.unique(clusters[nearest], return_index=True)[1])
        enough = firsts[_FEWEST_TRIALS:].min(initial=len(nearest))
        near = nearest[: max(enough, len(nearest) // 5)]
        clusters = clusters[near]
        shares = [self.trial_right[near][clusters == each].mean() for each in set(clusters)]
        # Laplace's rule: a few trials, all right, are no certainty.
        return float((sum(shares) + 1) / (len(shares) + 2))

    def reading(
        self, found: Estimate, distance: float, doubt: str | None, coverage: Coverage
    ) -> Measurement:
        level = found.level_pct
        doubt = doubt or ("bin_unclear" if found.bin_unclear else None)
        confidence = self.share_right(distance, no_bin=level is None)
        # All but a near copy of a taught photo may show a level that was never taught.
        if level is not None and distance > np.median(self.trial_distances) / 5:
            confidence *= coverage.taught_share(level)
            doubt = doubt or (None if coverage.trusts(level) else "untaught_level")
        values = {"level_pct": level, "level_class": level_class(level)}
        reading = Measurement("ok", {**values, "confidence": round(confidence, 2)})
        return reading.doubted(doubt) if doubt else reading


def fit_trust(trials: Iterable[Trial]) -> Trust:
    rows = [
        (t.distance, t.found.level_pct is None, is_right(t.label, t.found.level_pct), t.cluster)
        for t in trials
    ]
    return Trust(*map(np.array, zip(*rows, strict=True)))


def is_right(label: Span | None, level: float | None) -> bool:
    if label is None or level is None:
        return label is None and level is None
    return label.distance(level) <= TOLERANCE_POINTS
