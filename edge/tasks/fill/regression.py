"""Fits a head by kernel ridge regression, and tunes it on photos that are left out in turn."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from edge.inference.arrays import Array
from edge.tasks.fill.head import Estimate, Head, blend, climb, rung_targets, settle
from edge.tasks.fill.lessons import Lessons
from edge.tasks.fill.levels import OVER_THE_RIM, Span

# Noise and offsets are variances, in units of the variance of the descriptors.
_LADDER_NOISES = (0.01, 0.1, 0.5)
_COARSE_NOISE = 0.3
# Not chosen by validation, which would learn to ignore a class that has one photo.
_CLASS_NOISE = 0.01
_OFFSET = 10.0
# Each group may be off as a whole, so a level is learnt from how a stay fills, not from its paint.
_GROUP_OFFSET = 1.0
_RANKS = (3, 4, 6, 8, 12)
_STEEPNESSES = (1.0, 1.3, 1.6, 2.0)
_CLEAR_WIN = 0.7
# Farther than any cosine distance.
_EVERYWHERE = 100.0


@dataclass(frozen=True, eq=False)
class _Ridge:
    """Inputs and targets have a row for each view of each photo."""

    inputs: Array
    kernel: Array
    scale: float
    noise: Array
    targets: Array
    # Which rows have a target.
    usable: Array

    def _solve(self, taught: Array) -> Array:
        within = np.ix_(taught, taught)
        return np.linalg.solve(self.kernel[within] + self.noise[within], self.targets[taught])

    def weights(self) -> Array:
        """With the offset last."""
        solved = self._solve(self.usable)
        centre = self.inputs.mean(axis=0)
        slopes = (self.inputs[self.usable] - centre).T @ solved / self.scale
        return np.vstack([slopes, _OFFSET * solved.sum(axis=0) - centre @ slopes])

    def left_out(self, folds: Array) -> Array:
        """For each photo's first view, the outputs of a fit without its fold."""
        views = len(self.inputs) // len(folds)
        outputs = np.zeros((len(folds), self.targets.shape[1]))
        for fold in np.unique(folds):
            taught = self.usable & np.repeat(folds != fold, views)
            likeness = self.kernel[::views][folds == fold][:, taught]
            outputs[folds == fold] = likeness @ self._solve(taught)
        return outputs


def _ridge(inputs: Array, targets: Array, noise: Array) -> _Ridge:
    centred = inputs - inputs.mean(axis=0)
    gram = (centred @ centred.T).astype(float)
    scale = gram.diagonal().mean() + 1e-9
    usable = np.isfinite(targets[:, 0])
    return _Ridge(inputs, gram / scale + _OFFSET, scale, noise, targets, usable)


def fit_head(
    lessons: Lessons,
    descriptors: Array,
    axes: Array,
    distances: Sequence[Array],
    start: Head | None = None,
) -> tuple[Head, list[list[Estimate]]]:
    """A head, and for each of the lessons' splits, the estimate of each photo when left out.

    `descriptors` has each view of each photo. `axes` are the patches' principal axes, in columns.
    `distances` are to the nearest photo of another fold, for each split.
    Only the difference from `start` is learnt.
    """
    views = descriptors.shape[1]
    rows = descriptors.reshape(-1, *descriptors.shape[2:])
    contents, whole = rows[:, 0], rows.reshape(len(rows), -1)
    levels, groups = np.repeat(lessons.levels, views), np.repeat(lessons.groups, views)
    classes = [(each == Span(0, 0), each == OVER_THE_RIM, not each) for each in lessons.labels]
    coarse_targets = np.column_stack([levels, np.repeat(classes, views, axis=0)])
    # With no head to start from, the start is one that reads 0.
    start = start or Head(np.zeros((contents.shape[1] + 1, 4)))
    if start.ladder is None:
        start = Head(start.head, np.zeros((whole.shape[1] + 1, rung_targets(levels).shape[1])))
    coarse_before, rungs_before = start.outputs(rows)
    wanted = coarse_targets - coarse_before

    # A photo's views count as one photo.
    alone = views * np.eye(len(rows))
    noise = _COARSE_NOISE * alone + _GROUP_OFFSET * (groups[:, None] == groups)
    # The first axes tell contents from walls; the later ones tell one container from another.
    coarse = [_ridge(contents @ axes[:, :rank], wanted[:, :1], noise) for rank in _RANKS]
    ends = _ridge(contents, wanted[:, 1:], _CLASS_NOISE * alone)
    left_coarse = [
        coarse_before[::views]
        + np.hstack([np.mean([r.left_out(folds) for r in coarse], axis=0), ends.left_out(folds)])
        for folds in lessons.splits
    ]

    ladder = _ridge(whole, rung_targets(levels) - rungs_before, alone / views)
    ladder, steepness = _tune_ladder(lessons, ladder, rungs_before[::views])
    left_exact = [
        climb(rungs_before[::views] + ladder.left_out(folds), steepness) for folds in lessons.splits
    ]
    outputs, exact, far = map(np.array, (left_coarse, left_exact, distances))
    # A few groups are weak evidence, so the ladder must win on them clearly to be used afar.
    carries_over = _error(lessons, exact[0]) < _CLEAR_WIN * _error(lessons, outputs[0, :, 0])
    reach = _EVERYWHERE if carries_over else np.median(far, axis=1).mean()
    outputs[..., 0] = blend(outputs[..., 0], exact, far, reach)

    level_weights = np.mean([_along(axes, ridge.weights()) for ridge in coarse], axis=0)
    head = Head(
        head=(start.head + np.hstack([level_weights, ends.weights()])).astype(np.float32),
        ladder=(start.ladder + ladder.weights()).astype(np.float32),
        steepness=np.array(steepness),
        reach=np.array(reach),
    )
    return head, [[settle(*photo) for photo in split] for split in outputs]


def principal_axes(patches: Array) -> Array:
    return np.linalg.eigh(np.cov(patches.T))[1][:, ::-1]


def _along(axes: Array, weights: Array) -> Array:
    return np.vstack([axes[:, : len(weights) - 1] @ weights[:-1], weights[-1]])


def _tune_ladder(lessons: Lessons, ladder: _Ridge, before: Array) -> tuple[_Ridge, float]:
    ladders = [replace(ladder, noise=noise * ladder.noise) for noise in _LADDER_NOISES]
    rungs = {each: before + each.left_out(lessons.splits[-1]) for each in ladders}
    return min(
        product(ladders, _STEEPNESSES),
        key=lambda pair: _error(lessons, climb(rungs[pair[0]], pair[1])),
    )


def _error(lessons: Lessons, levels: Array) -> float:
    return float(np.nanmean(np.abs(levels - lessons.levels)))
