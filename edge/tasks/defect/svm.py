"""One-against-all support vector machines with an RBF kernel, and the paper's grid search."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from edge.inference.arrays import Array
from edge.tasks.defect.distances import squared_distances
from edge.tasks.defect.scoring import balanced_accuracy

# The paper searches both C and sigma from 1 to 10.
GRID = (1, 2, 4, 7, 10)
# The features' total deviation, which puts their usual distances in the middle of that range.
_SPREAD = 4


@dataclass(frozen=True, eq=False)
class Svm:
    """Runs without scikit-learn. `supports` are scaled, and `weights` has a column a class."""

    centre: Array
    scale: Array
    sigma: Array
    supports: Array
    weights: Array
    offsets: Array

    def squared_distances(self, features: Array) -> Array:
        return squared_distances((features - self.centre) * self.scale, self.supports)

    def scores(self, features: Array) -> Array:
        return _rbf(self.squared_distances(features), self.sigma) @ self.weights + self.offsets


def fit_svm(features: Array, kinds: Array, classes: int, c: float, sigma: float) -> Svm:
    centre, scale = _scaling(features)
    scaled = (features - centre) * scale
    weights, offsets = _solve(_rbf(squared_distances(scaled, scaled), sigma), kinds, classes, c)
    used = weights.any(axis=1)
    return Svm(centre, scale, np.asarray(sigma), scaled[used], weights[used], offsets)


def grid_search(features: Array, kinds: Array, folds: Sequence[Array]) -> tuple[int, int]:
    """C and sigma. A tie goes to the smoother machine."""
    centre, scale = _scaling(features)
    distances = squared_distances(*[(features - centre) * scale] * 2)

    def merit(c_and_sigma: tuple[int, int]) -> float:
        c, sigma = c_and_sigma
        kernel, found = _rbf(distances, sigma), np.zeros_like(kinds)
        for fold in folds:
            weights, offsets = _solve(kernel[~fold][:, ~fold], kinds[~fold], kinds.max() + 1, c)
            found[fold] = (kernel[fold][:, ~fold] @ weights + offsets).argmax(axis=1)
        return balanced_accuracy(kinds, found)

    return max(product(GRID, reversed(GRID)), key=merit)


def _scaling(features: Array) -> tuple[Array, Array]:
    deviation = features.std(axis=0)
    # A bin that is nearly always empty must not outweigh the rest.
    scale = 1 / (deviation + 0.1 * deviation.mean() + 1e-9)
    return features.mean(axis=0), scale * _SPREAD / (np.linalg.norm(deviation * scale) + 1e-9)


def _rbf(distances: Array, sigma: Array | float) -> Array:
    return np.exp(distances / (-2 * sigma**2))


def _solve(kernel: Array, kinds: Array, classes: int, c: float) -> tuple[Array, Array]:
    from sklearn.svm import SVC

    weights, offsets = np.zeros((len(kinds), classes), np.float32), np.zeros(classes, np.float32)
    kernel = np.ascontiguousarray(kernel, np.float64)
    for kind in range(classes):
        members = kinds == kind
        if members.all() or not members.any():
            offsets[kind] = 1 if members.any() else -1
            continue
        machine = SVC(C=c, kernel="precomputed", class_weight="balanced").fit(kernel, members)
        weights[machine.support_, kind] = machine.dual_coef_[0]
        offsets[kind] = machine.intercept_[0]
    return weights, offsets
