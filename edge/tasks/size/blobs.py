"""For method `shapes`: what describes a pixel, and the blobs of an image cut at every level."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from edge.optics.frame import Pixels
from edge.tasks.size.judge import right_by_overlap
from edge.tasks.size.levelling import NETWORK_INPUT, level_light
from edge.tasks.size.particles import Floats, Labels

_SIGMAS = 0.8, 1.6, 3.2, 6.4
# Neighbouring levels of 255 give nearly the same blobs.
_LEVELS = range(16, 250, 8)
_LEAST_AREA = 8
_TRAITS = 8
_PIXELS_A_LOT = 2**20
_OPENING = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


def pixel_traits(rgb: Pixels) -> Iterator[Pixels]:
    """A row a pixel: colour, and brightness, slope, creases and texture at four scales.

    In lots, because a judge makes several copies of what it is given.
    """
    levelled = cv2.LUT(level_light(rgb), NETWORK_INPUT)
    grey = cv2.cvtColor(levelled, cv2.COLOR_RGB2GRAY)
    planes = list(cv2.split(cv2.GaussianBlur(levelled, (0, 0), 2) - grey[..., None]))
    for sigma in _SIGMAS:
        smooth = cv2.GaussianBlur(grey, (0, 0), sigma)
        x, y, xx, yy, xy = (
            cv2.Sobel(smooth, -1, *order) for order in ((1, 0), (0, 1), (2, 0), (0, 2), (1, 1))
        )
        crease = (xx + yy + _length(xx - yy, 2 * xy)).clip(0)
        texture = cv2.GaussianBlur(np.abs(grey - smooth), (0, 0), 2 * sigma)
        planes += [smooth, sigma * _length(x, y), sigma**2 * crease, texture]
    for start in range(0, grey.size, _PIXELS_A_LOT):
        yield np.column_stack([plane.ravel()[start : start + _PIXELS_A_LOT] for plane in planes])


def _length(x: Pixels, y: Pixels) -> Pixels:
    """cv2.magnitude rounds by where an array lies in memory, so that no two fits would agree."""
    return np.sqrt(x * x + y * y)


@dataclass(frozen=True, eq=False)
class Blobs:
    shape: tuple[int, ...]
    contours: Sequence[Pixels]
    traits: Floats

    def rightness(self, mask: Labels) -> Floats:
        areas = dict(zip(*np.unique_counts(mask), strict=True))
        overlaps = []
        for contour in self.contours:
            box, inside = self._filled(contour)
            numbers, shared = np.unique_counts(mask[box][inside])
            either = inside.sum() + np.array([areas[number] for number in numbers]) - shared
            overlaps.append((shared / either * (numbers > 0)).max())
        return right_by_overlap(np.array(overlaps))

    def paint(self, merits: Floats) -> Labels:
        """The blobs with a merit above 0, the best first, each only where there is room."""
        labels = np.zeros(self.shape, np.int32)
        for index in np.argsort(-merits)[: np.count_nonzero(merits > 0)]:
            box, inside = self._filled(self.contours[index])
            free = inside & (labels[box] == 0)
            if free.sum() > 0.8 * inside.sum():
                labels[box][free] = index + 1
        return labels

    def _filled(self, contour: Pixels) -> tuple[tuple[slice, slice], Pixels]:
        """With the rim that the enhancement leaves out."""
        x, y, width, height = cv2.boundingRect(contour)
        left, top = max(x - 2, 0), max(y - 2, 0)
        bottom, right = min(y + height + 2, self.shape[0]), min(x + width + 2, self.shape[1])
        inside = np.zeros((bottom - top, right - left), np.uint8)
        for thickness in (cv2.FILLED, 2):
            cv2.drawContours(inside, [contour], 0, (1,), thickness, offset=(-left, -top))
        return (slice(top, bottom), slice(left, right)), inside.view(bool)


def cut_blobs(enhanced: Pixels) -> Blobs:
    # One opening of the grey image parts the blobs that touch, at every level.
    opened = cv2.morphologyEx(enhanced, cv2.MORPH_OPEN, _OPENING)
    contours, traits = [], []
    for level in _LEVELS:
        above = (opened > level).view(np.uint8)
        for contour in cv2.findContours(above, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
            # At a low level, all particles run together into a blob as neat as the frame.
            if _LEAST_AREA <= cv2.contourArea(contour) < enhanced.size / 2:
                contours.append(contour)
                traits.append((*_shape(contour), level / 255, (level / 255) ** 2))
    return Blobs(enhanced.shape, contours, np.array(traits, np.float32).reshape(-1, _TRAITS))


def _shape(contour: Pixels) -> tuple[float, ...]:
    """Log area and its square, solidity, eccentricity, convexity and roundness."""
    moments, hull = cv2.moments(contour), cv2.convexHull(contour)
    area, outline = moments["m00"], cv2.arcLength(contour, closed=True)
    spread = np.hypot(moments["mu20"] - moments["mu02"], 2 * moments["mu11"])
    eccentricity = np.sqrt(2 * spread / (moments["mu20"] + moments["mu02"] + spread))
    convexity = cv2.arcLength(hull, closed=True) / outline
    size = np.log(area)
    return size, size**2, area / cv2.contourArea(hull), eccentricity, convexity, area / outline**2
