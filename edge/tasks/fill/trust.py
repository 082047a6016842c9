"""How far to believe an estimate, judged by how the model did on photos that it had not seen."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import cycle

import numpy as np

from edge.inference.backbones.features import Backbone
from edge.tasks.fill.descriptor import Look, unit
from edge.tasks.fill.head import Array, Estimate, Lessons, folds_across_groups, left_out_estimates
from edge.tasks.fill.levels import Span

TOLERANCE_POINTS = 10

_MOST_KNOWN = 1000
_FEWEST_TRIALS = 20


@dataclass(frozen=True, eq=False)
class Trust:
    """Distances are cosine distances between pooled features."""

    # The taught photos, and how far from the nearest of them a photo is still familiar.
    known: Array
    limit: Array
    # To some backbones, a blank frame looks just like a bare floor.
    least_contrast: Array
    # For each left-out photo: its distance, whether it was read as no bin, and whether rightly.
    trial_distances: Array
    trial_no_bin: Array
    trial_right: Array

    def distance(self, pooled: Array) -> float:
        return float(1 - (self.known @ unit(pooled)).max())

    def is_familiar(self, look: Look) -> bool:
        near = self.distance(look.features.pooled) <= self.limit
        return bool(near and look.contrast >= self.least_contrast)

    def confidence(self, distance: float, no_bin: bool) -> float:
        """The share of right answers among like trials at about this distance."""
        alike = self.trial_no_bin == no_bin
        order = np.abs(self.trial_distances[alike] - distance).argsort()
        right = self.trial_right[alike][order[: max(_FEWEST_TRIALS, len(order) // 5)]]
        # Laplace's rule: a few trials, all right, are no certainty.
        return round(float((right.sum() + 1) / (len(right) + 2)), 2)


def fit_trust(
    lessons: Lessons,
    pooled: Array,
    contrasts: Array,
    left_out: Sequence[Estimate],
    backbone: Backbone,
) -> Trust:
    pooled = unit(pooled)
    kept = np.random.RandomState(0).permutation(len(pooled))[:_MOST_KNOWN]
    likeness = pooled @ pooled[kept].T

    def distances(folds: Array) -> Array:
        return 1 - np.where(folds[:, None] != folds[kept], likeness, 0).max(axis=1)

    trials = [distances(lessons.folds)]
    if len(set(lessons.groups)) < len(pooled):
        # Whole groups show the error far from what was taught; single photos show it close by.
        singly = replace(lessons, folds=folds_across_groups(lessons.labels))
        trials.append(distances(singly.folds))
        left_out = [*left_out, *left_out_estimates(singly)]
    levels = [estimate.level_pct for estimate in left_out]
    return Trust(
        known=pooled[kept],
        limit=_limit(trials[0], pooled, backbone),
        least_contrast=np.asarray(contrasts.min() / 4),
        trial_distances=np.concatenate(trials),
        trial_no_bin=np.array([level is None for level in levels]),
        trial_right=np.array(list(map(is_right, cycle(lessons.labels), levels))),
    )


def is_right(label: Span | None, level: float | None) -> bool:
    if label is None or level is None:
        return label is None and level is None
    return label.distance(level) <= TOLERANCE_POINTS


def _limit(distances: Array, pooled: Array, backbone: Backbone) -> Array:
    # Backbones differ in scale, so the way to a blank frame is the yardstick. The bounds keep a
    # set of near copies from refusing every change, and a very varied set from accepting anything.
    blanks = unit(np.stack([backbone.features(blank).pooled for blank in _blank_frames()]))
    yardstick = np.median(1 - pooled @ blanks.T, axis=0).min()
    return np.asarray(np.clip(1.5 * np.percentile(distances, 95), 0.2 * yardstick, 0.6 * yardstick))


def _blank_frames() -> Iterable[Array]:
    return (np.full((8, 8, 3), grey, np.uint8) for grey in (0, 128, 255))
