"""One vector a photo, taken mostly from where the scene changes: the contents, not the floor."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge.inference.arrays import unit
from edge.inference.backbones.features import Features
from edge.inference.network import Floats
from edge.optics.frame import Pixels

_ZONES = 4


@dataclass(frozen=True, eq=False)
class Look:
    """What is kept of a photo. Its vectors have length 1."""

    patches: Floats
    pooled: Floats
    # The standard deviation of its grey levels.
    contrast: float


def look_at(rgb8: Pixels, features: Features) -> Look:
    contrast = float(rgb8[::8, ::8].mean(axis=2).std())
    return Look(unit(features.patches), unit(features.pooled), contrast)


def find_focus(looks: Sequence[Look]) -> Floats:
    """A weight for each patch: the square of its variance over the photos. Needs no labels."""
    # The mean of unit vectors is shorter the more they differ.
    mean = sum(look.patches for look in looks) / len(looks)
    variance = np.maximum(1 - np.square(mean).sum(axis=-1), 1e-4)
    return np.square(variance / variance.max())


def describe(look: Look, focus: Floats) -> Floats:
    """A row for what is in view, wherever it is; the pooled vector; then a row a zone."""
    weighted = look.patches * focus[..., None]
    down, across = (_zone_weights(cells) for cells in focus.shape)
    zones = np.tensordot(down, across @ weighted, 1).reshape(_ZONES**2, -1)
    zones = unit(zones.ravel()).reshape(zones.shape)
    return np.vstack([unit(weighted.sum(axis=(0, 1))), look.pooled / 2, zones])


def _zone_weights(cells: int) -> Floats:
    """Zones overlap, so that a heap that moves a little changes them a little."""
    centres, places = (np.arange(0.5, count) / count for count in (_ZONES, cells))
    weights = np.exp(-2 * np.square(_ZONES * (centres[:, None] - places)))
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
