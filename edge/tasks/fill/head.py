"""From a descriptor to a level: four linear outputs, fitted by ridge regression."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge.tasks.fill.levels import MAX_LEVEL_PCT, OVER_THE_RIM, Span

Array = NDArray[Any]

# Penalties are in units of the descriptors' total variance.
_PENALTIES = (0.003, 0.01, 0.03, 0.1, 0.3, 1.0)
_USUAL_PENALTY = 0.03
# Not chosen by validation, which would learn to ignore a class that has one photo.
_CLASS_PENALTY = 0.01


@dataclass(frozen=True)
class Estimate:
    level_pct: float | None
    # The photo lies between those with a bin and those with none.
    bin_unclear: bool


@dataclass(frozen=True, eq=False)
class Lessons:
    """Labelled descriptors, a row a photo."""

    descriptors: Array
    labels: Sequence[Span | None]
    groups: Array
    folds: Array

    def where(self, chosen: Array) -> "Lessons":
        labels = list(compress(self.labels, chosen))
        return Lessons(self.descriptors[chosen], labels, self.groups[chosen], self.folds[chosen])


def folds_across_groups(labels: Sequence[Span | None]) -> Array:
    """Deals the photos out in turn, so that every fold gets bins."""
    return np.argsort([label is None for label in labels], kind="stable").argsort() % 10


def estimate(head: Array, descriptor: Array) -> Estimate:
    level, empty, overfilled, no_bin = (descriptor @ head[:-1] + head[-1]).tolist()
    # A regression only nears the ends of the scale, so each end has an output of its own.
    if empty > 0.5 and level <= 10:
        level = 0
    elif overfilled > 0.5 and level > 90:
        level = min(max(level, OVER_THE_RIM.low), MAX_LEVEL_PCT)
    else:
        level = min(max(level, 0), 100)
    return Estimate(None if no_bin > 0.5 else round(float(level), 1), 0.35 < no_bin < 0.65)


def fit_head(lessons: Lessons) -> Array:
    """A column an output, as `estimate` reads them; the last row is the offset."""
    has_bin = np.array([label is not None for label in lessons.labels])
    bins = lessons.where(has_bin)
    ends = np.array([(label == Span(0, 0), label == OVER_THE_RIM) for label in bins.labels])
    columns = [
        _fit_level(bins, [_best_penalty(bins)])[0],
        *(_fit_class(bins.descriptors, members) for members in ends.T),
        _fit_class(lessons.descriptors, ~has_bin),
    ]
    return np.stack(columns, axis=1).astype(np.float32)


def left_out_estimates(lessons: Lessons) -> list[Estimate]:
    """For each photo, the estimate of a head that was fitted and tuned without its fold."""
    heads = {fold: fit_head(lessons.where(lessons.folds != fold)) for fold in set(lessons.folds)}
    rows = zip(lessons.folds, lessons.descriptors, strict=True)
    return [estimate(heads[fold], descriptor) for fold, descriptor in rows]


def _best_penalty(bins: Lessons) -> float:
    folds = np.unique(bins.folds)
    if len(folds) < 2:
        return _USUAL_PENALTY
    errors = np.zeros(len(_PENALTIES))
    for fold in folds:
        fits = _fit_level(bins.where(bins.folds != fold), _PENALTIES).T
        unseen = bins.where(bins.folds == fold)
        levels = (unseen.descriptors @ fits[:-1] + fits[-1]).clip(0, MAX_LEVEL_PCT)
        errors += np.abs(levels - _middles(unseen)[:, None]).sum(axis=0)
    return _PENALTIES[errors.argmin()]


def _fit_level(bins: Lessons, penalties: Sequence[float]) -> Array:
    # A long stay's near copies must not outvote a short stay.
    _, group, sizes = np.unique(bins.groups, return_inverse=True, return_counts=True)
    return _ridge(bins.descriptors, _middles(bins), sizes[group].mean() / sizes[group], penalties)


def _fit_class(descriptors: Array, members: Array) -> Array:
    return _ridge(descriptors, members.astype(float), np.ones(len(members)), [_CLASS_PENALTY])[0]


def _middles(bins: Lessons) -> Array:
    return np.array([label.middle for label in bins.labels if label])


def _ridge(inputs: Array, targets: Array, weights: Array, penalties: Sequence[float]) -> Array:
    """A row of coefficients, with the offset last, for each penalty."""
    centre, offset = (np.average(each, axis=0, weights=weights) for each in (inputs, targets))
    x, y = (inputs - centre) * np.sqrt(weights)[:, None], (targets - offset) * np.sqrt(weights)
    variance = inputs.var(axis=0).sum() + 1e-9
    # The two forms agree; solve the smaller.
    few_photos = len(x) < x.shape[1]
    gram, right = (x @ x.T, y) if few_photos else (x.T @ x, x.T @ y)
    identity = np.eye(len(gram))
    solved = np.array([np.linalg.solve(gram + p * variance * identity, right) for p in penalties])
    slopes = solved @ x if few_photos else solved
    return np.column_stack([slopes, offset - slopes @ centre])
