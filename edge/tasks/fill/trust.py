"""How far to believe an estimate, judged by how the model did on photos that it had not seen."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from edge.inference.flatbuffer import Array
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


@dataclass(frozen=True, eq=False)
class Trust:
    """The fields are arrays of the model file."""

    # For each left-out photo: its distance, whether it was read as no bin, and whether rightly.
    trial_distances: Array
    trial_no_bin: Array
    trial_right: Array

    def confidence(self, distance: float, no_bin: bool) -> float:
        """The share of right answers among like trials at about this distance."""
        alike = self.trial_no_bin == no_bin
        order = np.abs(self.trial_distances[alike] - distance).argsort()
        right = self.trial_right[alike][order[: max(_FEWEST_TRIALS, len(order) // 5)]]
        # Laplace's rule: a few trials, all right, are no certainty.
        return round(float((right.sum() + 1) / (len(right) + 2)), 2)

    def reading(self, found: Estimate, distance: float, doubt: str | None) -> Measurement:
        values = {"level_pct": found.level_pct, "level_class": level_class(found.level_pct)}
        if doubt or found.bin_unclear:
            return Measurement("uncertain", {**values, "confidence": 0.0}, doubt or "bin_unclear")
        confidence = self.confidence(distance, no_bin=found.level_pct is None)
        return Measurement("ok", {**values, "confidence": confidence})


def fit_trust(trials: Iterable[Trial]) -> Trust:
    rows = [
        (
            trial.distance,
            trial.found.level_pct is None,
            is_right(trial.label, trial.found.level_pct),
        )
        for trial in trials
    ]
    return Trust(*map(np.array, zip(*rows, strict=True)))


def is_right(label: Span | None, level: float | None) -> bool:
    if label is None or level is None:
        return label is None and level is None
    return label.distance(level) <= TOLERANCE_POINTS
