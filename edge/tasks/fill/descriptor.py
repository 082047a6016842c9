"""One vector a photo, taken mostly from where the scene changes: the contents, not the floor."""

from collections.abc import Sequence

import numpy as np

from edge.inference.backbones.features import Features
from edge.inference.network import Floats


def unit(vectors: Floats) -> Floats:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)


def find_focus(photos: Sequence[Features]) -> Floats:
    """A weight for each patch: the square of its variance over the photos. Needs no labels."""
    # The mean of unit vectors is shorter the more they differ.
    mean = sum(unit(photo.patches) for photo in photos) / len(photos)
    variance = np.maximum(1 - np.square(mean).sum(axis=-1), 1e-4)
    return np.square(variance / variance.max())


def describe(photo: Features, focus: Floats) -> Floats:
    return unit(np.einsum("rc,rcd->d", focus, unit(photo.patches)))
