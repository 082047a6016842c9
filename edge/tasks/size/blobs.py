"""For method `shapes`: the blobs of an image that is cut at every level."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from edge.optics.frame import Pixels
from edge.tasks.size.judge import right_by_overlap
from edge.tasks.size.particles import Floats, Labels

Box = tuple[slice, slice]

# Neighbouring levels of 255 give nearly the same blobs.
_LEVELS = range(16, 250, 8)
_LEAST_AREA = 8
# The share of a blob that better ones must have left free.
_LEAST_FREE = 0.8
_OPENING = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


@dataclass(frozen=True, eq=False)
class Blobs:
    shape: tuple[int, ...]
    contours: Sequence[Pixels]
    # A row a blob. The first column is the log of its area.
    traits: Floats

    def rightness(self, mask: Labels) -> Floats:
        """From 0 to 1 for each blob, by its best overlap with a particle of `mask`."""
        given, numbers, areas = np.unique(mask, return_inverse=True, return_counts=True)
        # The background is no particle, so nothing overlaps it.
        areas = np.where(given > 0, areas, np.inf)
        overlaps = []
        for contour in self.contours:
            box = self._box(contour)
            covered = numbers[box][_filled(contour, box)]
            shared = np.bincount(covered, minlength=len(areas))
            overlaps.append((shared / (len(covered) + areas - shared)).max())
        return right_by_overlap(np.array(overlaps))

    def paint(self, merits: Floats) -> Labels:
        """The blobs with a merit above 0, the best first, each only where there is room."""
        labels = np.zeros(self.shape, np.int32)
        for index in np.argsort(-merits)[: np.count_nonzero(merits > 0)].tolist():
            contour = self.contours[index]
            box = self._box(contour)
            free = labels[box] == 0
            # Most blobs are another cut of one that is painted, and drawing them is slow.
            if np.count_nonzero(free) <= _LEAST_FREE * cv2.contourArea(contour):
                continue
            inside = _filled(contour, box)
            free &= inside
            if np.count_nonzero(free) > _LEAST_FREE * np.count_nonzero(inside):
                labels[box][free] = index + 1
        return labels

    def _box(self, contour: Pixels) -> Box:
        x, y, width, height = cv2.boundingRect(contour)
        bottom, right = min(y + height + 2, self.shape[0]), min(x + width + 2, self.shape[1])
        return slice(max(y - 2, 0), bottom), slice(max(x - 2, 0), right)


def _filled(contour: Pixels, box: Box) -> Pixels:
    """With the rim that the enhancement leaves out."""
    rows, columns = box
    inside = np.zeros((rows.stop - rows.start, columns.stop - columns.start), np.uint8)
    for thickness in (cv2.FILLED, 2):
        cv2.drawContours(
            inside, [contour], 0, (1,), thickness, offset=(-columns.start, -rows.start)
        )
    return inside.view(bool)


def cut_blobs(enhanced: Pixels) -> Blobs:
    # One opening of the grey image parts the blobs that touch, at every level.
    opened = cv2.morphologyEx(enhanced, cv2.MORPH_OPEN, _OPENING)
    contours, measures = [], []
    for level in _LEVELS:
        above = (opened > level).view(np.uint8)
        for contour in cv2.findContours(above, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
            # At a low level, all particles run together into a blob as neat as the frame.
            if _LEAST_AREA <= cv2.contourArea(contour) < enhanced.size / 2:
                contours.append(contour)
                measures.append((level / 255, *_measures(contour)))
    return Blobs(enhanced.shape, contours, _traits(*np.reshape(measures, (-1, 8)).T))


def _measures(contour: Pixels) -> tuple[float, ...]:
    moments, hull = cv2.moments(contour), cv2.convexHull(contour)
    return (
        *(moments[name] for name in ("m00", "mu20", "mu02", "mu11")),
        cv2.arcLength(contour, True),
        cv2.contourArea(hull),
        cv2.arcLength(hull, True),
    )


def _traits(*columns: Floats) -> Floats:
    """Log area and its square, solidity, eccentricity, convexity, roundness, and the level."""
    level, area, xx, yy, xy, outline, hull_area, hull_outline = columns
    spread = np.hypot(xx - yy, 2 * xy)
    eccentricity = np.sqrt(2 * spread / (xx + yy + spread))
    size = np.log(area)
    shape = area / hull_area, eccentricity, hull_outline / outline, area / outline**2
    return np.column_stack([size, size**2, *shape, level, level**2]).astype(np.float32)
