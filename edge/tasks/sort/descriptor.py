"""One vector a photo: what the backbone makes of it, and its colours, which a backbone slights."""

import cv2
import numpy as np

from edge.inference.arrays import Array, unit
from edge.inference.backbones.features import Backbone
from edge.optics.frame import Pixels

# The middles of the bins, in OpenCV's eight-bit L, a and b.
_BINS = np.linspace(20, 235, 4), np.linspace(98, 188, 7), np.linspace(78, 198, 9)
_COLOURS = 4 * 7 * 9

# For the pooled vector, the patches' mean, their spread, the part's own patches, and the colours.
NAMING = 0.58, 0.58, 0.58, 0.0, 0.45
REFUSING = 0.3, 0.7, 0.0, 0.6, 0.3


def describe(rgb8: Pixels, backbone: Backbone) -> Array:
    """Five pieces, each of length one."""
    features = backbone.features(rgb8)
    spread = features.patches.std(axis=(0, 1))
    mean = features.patches.mean(axis=(0, 1))
    pieces = features.pooled, mean, spread - spread.mean(), _foreground(features.patches)
    return np.concatenate([unit(piece) for piece in (*pieces, _colours(rgb8))], dtype=np.float32)


def weigh(descriptors: Array, weights: tuple[float, ...]) -> Array:
    channels = (descriptors.shape[-1] - _COLOURS) // 4
    each = np.repeat(np.array(weights, np.float32), [channels] * 4 + [_COLOURS])
    return (descriptors * each)[..., each > 0]


def _foreground(patches: Array) -> Array:
    """The patches' sum, each weighted by how unlike the photo's rim it is."""
    directions = unit(patches)
    rim = directions[0], directions[-1], directions[1:-1, 0], directions[1:-1, -1]
    ground = unit(np.median(np.concatenate(rim), axis=0))
    return np.einsum("rc,rcd->d", np.square(1 - directions @ ground), patches)


def _colours(rgb8: Pixels) -> Array:
    """A histogram whose bins overlap, so that it changes little when the light does."""
    small = cv2.resize(rgb8, (56, 56), interpolation=cv2.INTER_AREA)
    lab = cv2.cvtColor(small, cv2.COLOR_RGB2Lab).reshape(-1, 3)
    light, red, yellow = (
        np.exp(-0.5 * np.square((values[:, None] - bins) / (0.6 * (bins[1] - bins[0]))))
        for values, bins in zip(lab.T, _BINS, strict=True)
    )
    return np.sqrt(np.einsum("pl,pa,pb->lab", light, red, yellow, optimize=True).ravel())
