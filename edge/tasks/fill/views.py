"""The same bin as it might have looked on another day."""

import zlib

import cv2
import numpy as np

from edge.optics.frame import Pixels

_MOST_SIDE = 448
_MOST_SHIFT = 0.08


def views_of(rgb8: Pixels) -> list[Pixels]:
    """The photo; the bin set down off-centre, in another light; and its mirror image."""
    height, width = rgb8.shape[:2]
    size = min(width, _MOST_SIDE), min(height, _MOST_SIDE)
    small = cv2.resize(rgb8, size, interpolation=cv2.INTER_AREA)
    # Seeded by the photo, so that a later fit finds its features in the cache.
    random = np.random.RandomState(zlib.crc32(small.tobytes()))
    return [rgb8, _relit(_moved(small, random), random), cv2.flip(small, 1)]


def _moved(rgb8: Pixels, random: np.random.RandomState) -> Pixels:
    height, width = rgb8.shape[:2]
    zoom = np.exp(random.uniform(-_MOST_SHIFT, 2 * _MOST_SHIFT))
    centre = width / 2, height / 2
    warp: Pixels = cv2.getRotationMatrix2D(centre, random.uniform(-4, 4), zoom)
    warp[:, 2] += random.uniform(-_MOST_SHIFT, _MOST_SHIFT, 2) * (width, height)
    return cv2.warpAffine(rgb8, warp, (width, height), borderMode=cv2.BORDER_REPLICATE)


def _relit(rgb8: Pixels, random: np.random.RandomState) -> Pixels:
    gains = np.exp(random.uniform(-0.9, 0.2) + random.normal(0, 0.08, 3))
    curves = np.linspace(0, 1, 256)[:, None] ** np.exp(random.uniform(-0.3, 0.4)) * gains
    return cv2.LUT(rgb8, (255 * curves.clip(0, 1)).astype(np.uint8)[None])
