"""Which taught kind a part is most like, and how far it is from that kind."""

from dataclasses import dataclass

import numpy as np

from edge.inference.arrays import Array
from edge.tasks.sort.descriptor import NAMING, REFUSING, weigh

_RIDGE = 0.05
# An axis is forgiven by half where the taught photos' squared distances along it add up to this.
_FORGIVING = 0.2
_MOST_AXES = 300


@dataclass(frozen=True, eq=False)
class Head:
    """Each view counts as one more photo of the part, so views need no order and no alignment."""

    # Kernel ridge regression, from photos to kinds.
    examples: Array
    coefficients: Array
    # Each kind's mean, and the directions in which photos of one kind differ.
    means: Array
    axes: Array

    @classmethod
    def fit(cls, descriptors: Array, kinds: Array) -> "Head":
        """`descriptors` is samples, views, features."""
        targets = np.eye(kinds.max() + 1, dtype=np.float32)[kinds.repeat(descriptors.shape[1])]
        photos = descriptors.reshape(len(targets), -1)
        examples, points = weigh(photos, NAMING), weigh(photos, REFUSING)
        kernel = _likeness(examples, examples) + _RIDGE * np.eye(len(photos))
        coefficients = np.linalg.solve(kernel, targets - 1 / targets.shape[1])
        means = targets.T @ points / targets.sum(axis=0)[:, None]
        return cls(examples, coefficients, means, _forgiven_axes(points - targets @ means))

    def assess(self, views: Array) -> tuple[Array, Array]:
        """For each kind, a score and the logarithm of a Mahalanobis distance, over the views."""
        scores = _likeness(weigh(views, NAMING), self.examples) @ self.coefficients
        offsets = weigh(views, REFUSING)[:, None] - self.means
        distances = np.square(offsets).sum(axis=-1) - np.square(offsets @ self.axes.T).sum(axis=-1)
        return scores.mean(axis=0), np.log(distances.clip(1e-5)).mean(axis=0)


def _forgiven_axes(offsets: Array) -> Array:
    """The principal axes, each as long as the root of the share that is forgiven along it."""
    if len(offsets) > offsets.shape[1]:
        # As many rows as columns can have the same scatter.
        offsets = np.asarray(np.linalg.qr(offsets, mode="r"))
    scatters, mixes = np.linalg.eigh(offsets @ offsets.T)
    return (mixes / np.sqrt(scatters + _FORGIVING)).T[-_MOST_AXES:] @ offsets


def _likeness(these: Array, those: Array) -> Array:
    # All descriptors are of one length, so this is a Gaussian kernel.
    return np.exp(these @ those.T - np.square(NAMING, dtype=np.float32).sum())
