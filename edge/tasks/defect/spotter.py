"""A linear head that tells, for each cell of a map, the odds that it shows a taught defect."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from edge.inference.arrays import Array

_MOST_PHOTOS = 600
# Cells a photo: on its defect, sound ones at random, and the sound ones that look worst.
_ON_DEFECT, _SOUND, _MISLEADING = 16, 30, 16
_INVERSE_PENALTY = 0.002
# The log odds of `ok`, and of a kind with no example.
_NEVER = -50


@dataclass(frozen=True, eq=False)
class Marks:
    """What is known of each cell of one photo. Cells at a defect's rim are neither."""

    kind: int
    defect: Array
    sound: Array


@dataclass(frozen=True, eq=False)
class Spotter:
    """A column a label: the weights of a cell, and of the mean of those around it."""

    own: Array
    around: Array
    offsets: Array

    def votes(self, cells: Array) -> Array:
        """For each cell and label, the log odds against a sound surface."""
        flat, shape = cells.reshape(-1, cells.shape[-1]), (*cells.shape[:2], -1)
        scores = (flat @ self.own).reshape(shape) + _local_mean((flat @ self.around).reshape(shape))
        return scores + self.offsets

    def log_odds(self, cells: Array) -> Array:
        return any_kind(self.votes(cells))


def any_kind(votes: Array) -> Array:
    return np.logaddexp.reduce(votes, axis=-1)


def marks_of(kind: int, cover: Array) -> Marks:
    """`cover` is the share of each cell that the defect takes."""
    near = cv2.dilate(cover, np.ones((3, 3), np.uint8)) > 0
    return Marks(kind, (cover > 0) & (cover >= cover.max() / 2), ~near)


def fit_spotter(
    cells_of: Callable[[int], Array], marks: Sequence[Marks], rows: Array, classes: int
) -> Spotter | None:
    """None unless these rows show both defects and sound surface."""
    random = np.random.RandomState(0)
    rows = random.permutation(rows)[:_MOST_PHOTOS]
    inputs: list[Array] = []
    kinds: list[int] = []

    def add(cells: Array, places: Array, kind: int) -> None:
        inputs.append(_with_surroundings(cells, places))
        kinds.extend([kind] * len(places))

    for row in rows:
        cells, mark = cells_of(row), marks[row]
        for where, count, kind in ((mark.defect, _ON_DEFECT, mark.kind), (mark.sound, _SOUND, 0)):
            if where.any():
                add(cells, random.choice(np.flatnonzero(where), count), kind)
    if 0 not in kinds or not any(kinds):
        return None
    first = _fit(np.vstack(inputs), kinds, classes)
    for row in rows:
        cells, sound = cells_of(row), np.flatnonzero(marks[row].sound)
        add(cells, sound[np.argsort(first.log_odds(cells).ravel()[sound])[-_MISLEADING:]], 0)
    return _fit(np.vstack(inputs), kinds, classes)


def _local_mean(planes: Array) -> Array:
    return cv2.blur(planes, (3, 3), borderType=cv2.BORDER_REPLICATE).reshape(planes.shape)


def _with_surroundings(cells: Array, places: Array) -> Array:
    """What `_local_mean` gives, but only at these places."""
    height, width, _ = cells.shape
    y, x = np.divmod(places, width)
    down, across = np.indices((3, 3)).reshape(2, 9, 1) - 1
    around = cells[(y + down).clip(0, height - 1), (x + across).clip(0, width - 1)]
    return np.hstack([cells[y, x], around.mean(axis=0)])


def _fit(inputs: Array, kinds: Sequence[int], classes: int) -> Spotter:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    # The penalty is for a set of some 12,000 cells; a smaller one must not be flattened by it.
    inverse_penalty = _INVERSE_PENALTY * max(1, 12_000 / len(kinds))
    with warnings.catch_warnings():
        # The last steps change no verdict.
        warnings.simplefilter("ignore", ConvergenceWarning)
        head = LogisticRegression(C=inverse_penalty, max_iter=40).fit(inputs, kinds)
    taught = np.vstack([head.coef_.T, head.intercept_])
    columns = np.zeros((len(taught), classes), np.float32)
    columns[-1] = _NEVER
    columns[:, head.classes_[1:]] = taught[:, 1:] - taught[:, :1] if taught.shape[1] > 1 else taught
    own, around = np.vsplit(columns[:-1], 2)
    return Spotter(own, around, columns[-1])
