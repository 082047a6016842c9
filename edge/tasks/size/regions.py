"""Sums over the regions of a label image, in one pass."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge.optics.frame import Pixels
from edge.tasks.compiling import compiled
from edge.tasks.size.particles import Floats, Labels, Outlines, Particles

# So many pixels of all planes stay in the processor's cache.
_STRIP_PIXELS = 2**15


@dataclass(frozen=True, eq=False)
class Regions:
    """Each array has a row a label, from 0. Lengths are in pixels."""

    areas: Floats
    centres: Floats
    # The axes of the ellipse with the same second moments: the long one, then the short one.
    axes: Floats
    # How much of the frame's border the region takes up.
    chords: Floats

    def outlines(self, numbers: Labels, step: float, chances: Floats) -> Outlines:
        """`step` is the width of a label's pixel in the photo's."""
        areas = self.areas[numbers]
        # A region that the frame cuts is taken for a segment of a disc.
        seen = np.interp(self.chords[numbers] ** 2 / areas, *_SEGMENTS)
        centres = (self.centres[numbers] + 0.5) * step
        return Outlines(areas * step**2, areas * step**2 / seen, centres, chances)


def _disc_segments() -> tuple[Floats, Floats]:
    """A segment's chord squared over its area, and its share of the disc."""
    # A sliver says little about its particle, so at most as much is added as was seen.
    hidden = np.linspace(0, np.pi / 2, 20)
    area = np.pi - hidden + np.sin(2 * hidden) / 2
    return (2 * np.sin(hidden)) ** 2 / area, area / np.pi


_SEGMENTS = _disc_segments()


def describe(labels: Labels, count: int) -> Regions:
    """`count` is one more than the highest label."""
    moments = np.zeros((count, 6))
    _sum_moments(labels, moments)
    areas = moments[:, 0]
    x, y, xx, yy, xy = (moments[:, 1:] / np.maximum(areas, 1)[:, None]).T
    xx, yy, xy = xx - x * x + 1 / 12, yy - y * y + 1 / 12, xy - x * y
    spread = np.hypot(xx - yy, 2 * xy)
    axes = np.sqrt(8 * np.column_stack([xx + yy + spread, xx + yy - spread]))
    border = np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]])
    return Regions(areas, np.column_stack([x, y]), axes, np.bincount(border, minlength=count) * 1.0)


def particles_of(
    labels: Labels, kept: Pixels, floor_px: float, step: float = 1, doubt: str | None = None
) -> Particles:
    """`kept` says of each label whether it is a particle."""
    numbers = np.flatnonzero(kept).astype(np.int32)
    outlines = describe(labels, len(kept)).outlines(numbers, step, np.ones(len(numbers)))
    chosen = np.arange(len(numbers), dtype=np.int32)
    return Particles(outlines, chosen, lambda: labels * kept[labels], floor_px, doubt=doubt)


def sum_planes(labels: Labels, count: int, planes: Sequence[Pixels]) -> Floats:
    """A row a plane, and a column a label."""
    sums = np.zeros((count, len(planes)), np.result_type(planes[0], np.uint32))
    height = max(_STRIP_PIXELS // labels.shape[1], 1)
    for top in range(0, len(labels), height):
        strip = slice(top, top + height)
        _sum_planes(labels[strip], np.array([plane[strip] for plane in planes]), sums)
    return np.ascontiguousarray(sums.T, np.float32)


@compiled
def _sum_moments(labels: Labels, moments: Floats) -> None:
    height, width = labels.shape
    for y in range(height):
        start = 0
        for end in range(1, width + 1):
            if end == width or labels[y, end] != labels[y, start]:
                label, run, middle = labels[y, start], end - start, (start + end - 1) / 2
                moments[label, 0] += run
                moments[label, 1] += run * middle
                moments[label, 2] += run * y
                moments[label, 3] += run * (middle * middle + (run * run - 1) / 12)
                moments[label, 4] += run * y * y
                moments[label, 5] += run * middle * y
                start = end


@compiled
def _sum_planes(labels: Labels, planes: Pixels, sums: Pixels) -> None:
    height, width = labels.shape
    for y in range(height):
        for x in range(width):
            label = np.uint32(labels[y, x])
            for plane in range(len(planes)):
                sums[label, plane] += planes[plane, y, x]
