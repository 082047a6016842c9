"""For method `shapes`: a logistic regression of whether a pixel is inside a particle."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from edge.optics.frame import Pixels
from edge.tasks.chances import sigmoid
from edge.tasks.size.judge import Judge
from edge.tasks.size.levelling import NETWORK_INPUT, level_light
from edge.tasks.size.particles import Floats, Labels
from edge.tasks.size.regression import regress

# Traits, a row a pixel, and whether each pixel is inside a particle.
PixelSample = tuple[Floats, Pixels]

_SIGMAS = 0.8, 1.6, 3.2, 6.4


def sample_pixels(rgb: Pixels, mask: Labels, count: int, seed: int) -> PixelSample:
    some = np.random.default_rng(seed).integers(mask.size, size=count)
    rim = cv2.morphologyEx(mask.astype(np.float32), cv2.MORPH_GRADIENT, np.ones((3, 3))) > 0
    traits = np.column_stack([plane.take(some) for plane in _traits(rgb)])
    return traits, ((mask > 0) & ~rim).take(some)


def fit_enhancement(samples: Sequence[PixelSample]) -> Judge:
    traits, inside = map(np.concatenate, zip(*samples, strict=True))
    return regress(traits, inside, np.ones(len(inside)), units=0, decay=1)


def enhance(judge: Judge, rgb: Pixels) -> Pixels:
    """Each pixel's chance, of 255."""
    return cv2.convertScaleAbs(sigmoid(judge.logits_of_planes(_traits(rgb))), alpha=255)


def _traits(rgb: Pixels) -> Iterator[Pixels]:
    """A plane a trait: colour, then brightness, slope, creases and texture at four scales."""
    levelled = cv2.LUT(level_light(rgb), NETWORK_INPUT)
    grey = cv2.cvtColor(levelled, cv2.COLOR_RGB2GRAY)
    for colour in cv2.split(levelled):
        yield cv2.GaussianBlur(colour, (0, 0), 2) - grey
    del levelled
    for sigma in _SIGMAS:
        smooth = cv2.GaussianBlur(grey, (0, 0), sigma)
        yield smooth
        yield _length(*(cv2.Sobel(smooth, -1, *order, scale=sigma) for order in ((1, 0), (0, 1))))
        yield _crease(smooth, sigma)
        yield cv2.GaussianBlur(cv2.absdiff(grey, smooth), (0, 0), 2 * sigma)


def _crease(smooth: Pixels, sigma: float) -> Pixels:
    """The Hessian's larger eigenvalue, where that is positive."""
    xx, yy = (cv2.Sobel(smooth, -1, *order, scale=sigma**2) for order in ((2, 0), (0, 2)))
    crease = _length(xx - yy, cv2.Sobel(smooth, -1, 1, 1, scale=2 * sigma**2))
    crease += xx
    crease += yy
    return crease.clip(0, out=crease)


def _length(x: Pixels, y: Pixels) -> Pixels:
    """Overwrites both. The rounding of cv2.magnitude depends on where an array lies in memory."""
    x *= x
    y *= y
    x += y
    return np.sqrt(x, out=x)
