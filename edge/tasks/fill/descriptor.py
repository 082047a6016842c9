"""One vector a photo, taken mostly from where the scene changes: the contents, not the floor."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge.inference.backbones.features import Backbone, Features
from edge.inference.network import Floats
from edge.optics.frame import Frame


@dataclass(frozen=True, eq=False)
class Look:
    """What is kept of a photo."""

    features: Features
    # The standard deviation of its grey levels.
    contrast: float


def look_at(frame: Frame, backbone: Backbone) -> Look:
    rgb8 = frame.rgb8()
    return Look(backbone.features(rgb8), float(rgb8[::8, ::8].mean(axis=2).std()))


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
