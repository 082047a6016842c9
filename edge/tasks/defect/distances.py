"""Euclidean distances between rows, by one product of matrices."""

import numpy as np

from edge.inference.arrays import Array

_ROWS_AT_ONCE = 1024


def squared_distances(these: Array, those: Array) -> Array:
    lengths = np.square(these).sum(axis=1)[:, None] + np.square(those).sum(axis=1)
    return np.maximum(lengths - 2 * these @ those.T, 0)


def nearest(these: Array, those: Array) -> tuple[Array, Array]:
    """For each of these, the nearest of those and its squared distance, in bounded memory."""
    halves = np.square(those).sum(axis=1) / 2
    found = np.zeros(len(these), int)
    for start in range(0, len(these), _ROWS_AT_ONCE):
        closeness = these[start : start + _ROWS_AT_ONCE] @ those.T
        closeness -= halves
        found[start : start + _ROWS_AT_ONCE] = closeness.argmax(axis=1)
    return found, np.square(these - those[found]).sum(axis=1)
