"""Names a photo or a spot by ridge regression, and knows one that is unlike all it was taught."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from edge.inference.arrays import Array
from edge.tasks.chances import best_sharpness, chances
from edge.tasks.defect.distances import nearest
from edge.tasks.defect.labels import UNKNOWN

_MOST_EXAMPLES = 600
_LEAST_SLACK = 0.15
_LEAST_LIMIT = 0.02


@dataclass(frozen=True)
class Temper:
    # In units of the points' total variance.
    penalty: float
    # Strangers begin beyond the rare taught sample, by this share of its lead over the usual one.
    slack: float


@dataclass(frozen=True, eq=False)
class Namer:
    centre: Array
    scale: Array
    # A column a label.
    weights: Array
    offsets: Array
    examples: Array
    # These two come from samples left out.
    sharpness: Array
    limit: Array

    def assess(self, descriptors: Array) -> tuple[Array, Array]:
        """For each row: a score a label, and its strangeness, which is 1 at the limit."""
        points = (descriptors - self.centre) * self.scale
        scores = points @ self.weights + self.offsets
        doubt = np.linalg.norm(scores - np.eye(len(self.offsets))[scores.argmax(axis=1)], axis=1)
        return scores, nearest(points, self.examples)[1] * (doubt + 0.1) / self.limit

    def name(self, scores: Array, strangeness: float, names: Sequence[str]) -> tuple[str, float]:
        """The label and its confidence."""
        if strangeness > 1:
            return UNKNOWN, strangeness / (1 + strangeness)
        return names[int(scores.argmax())], float(chances(self.sharpness * scores).max())


@dataclass(frozen=True, eq=False)
class Trial:
    """A namer, and what those that were fitted without each row's fold made of that row."""

    namer: Namer
    scores: Array
    strangeness: Array


def try_namer(
    descriptors: Array,
    scale: Array,
    kinds: Array,
    classes: int,
    folds: Sequence[Array],
    temper: Temper,
) -> Trial:
    """`scale` weighs the descriptors' columns. A row that no fold could try scores nothing."""
    scores, strangeness = np.zeros((len(kinds), classes)), np.zeros(len(kinds))
    tried = np.zeros(len(kinds), bool)
    for fold in folds:
        if fold.any() and not fold.all():
            others = fit_namer(descriptors[~fold], scale, kinds[~fold], classes, temper.penalty)
            scores[fold], strangeness[fold] = others.assess(descriptors[fold])
            tried |= fold
    namer = fit_namer(descriptors, scale, kinds, classes, temper.penalty)
    if not tried.any():
        return Trial(namer, scores, strangeness)
    usual, rare = np.percentile(strangeness[tried], [50, 98])
    # A floor, for sets of near copies.
    least = _LEAST_LIMIT * np.square(namer.examples).sum(axis=1).mean() + 1e-9
    limit = np.asarray(max(rare + max(temper.slack * (rare - usual), _LEAST_SLACK * rare), least))
    sharpness = np.asarray(best_sharpness(scores[tried], kinds[tried]))
    return Trial(replace(namer, sharpness=sharpness, limit=limit), scores, strangeness / limit)


def fit_namer(
    descriptors: Array, scale: Array, kinds: Array, classes: int, penalty: float
) -> Namer:
    from sklearn.linear_model import Ridge

    centre = descriptors.mean(axis=0)
    points = (descriptors - centre) * scale
    counts = np.bincount(kinds)[kinds]
    ridge = Ridge(alpha=penalty * points.var(axis=0).sum() + 1e-6, solver="cholesky")
    ridge.fit(points, np.eye(classes)[kinds], sample_weight=1 / counts / np.mean(1 / counts))
    weights = ridge.coef_.reshape(classes, -1).T.astype(np.float32)
    # A label with no example here can never win.
    offsets = np.where(np.isin(range(classes), kinds), ridge.intercept_, -1)
    examples = points[np.random.RandomState(0).permutation(len(points))[:_MOST_EXAMPLES]]
    return Namer(centre, scale, weights, offsets, examples, np.asarray(1.0), np.asarray(1.0))
