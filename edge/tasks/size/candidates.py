"""From the network's marks at each scale to outlines that may be particles, with their traits."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from edge.inference.parallel import on_all_cores
from edge.optics.frame import Pixels
from edge.tasks.size.flooding import flood_by_depth
from edge.tasks.size.marks import Scale, shrink
from edge.tasks.size.network import BELT, DEPTH, EDGE, SIZE, SOLID
from edge.tasks.size.particles import Floats, Labels
from edge.tasks.size.regions import Regions, describe, sum_planes

# How far, of 255, the relief must rise between two particles.
_LEAST_RIDGE = 28
# Over half, or outlines would creep into the crevices between particles.
_LEAST_SOLID = 175
_FEWEST_PIXELS = 5
# Of its ellipse. Specks strewn over one basin, such as a plain ground, fill less than bent wire.
_LEAST_FILL = 0.08
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


@dataclass(frozen=True, eq=False)
class Candidates:
    """The outlines at one scale. `traits` has a row for each label in `numbers`."""

    step: float
    labels: Labels
    regions: Regions
    numbers: Labels
    traits: Floats
    # Which of `numbers` are stretches that the network took for belt.
    is_belt: Pixels
    # Where this scale sees fines or belt.
    ground: Pixels


def find_candidates(scales: Sequence[Scale]) -> list[Candidates]:
    """From fine to coarse. Each scale's outlines are also judged by the two scales beside it."""

    def at(index: int) -> Candidates:
        finer = scales[index - 1] if index else None
        coarser = scales[index + 1] if index + 1 < len(scales) else None
        return _outline(scales[index], finer, coarser)

    return list(on_all_cores(at, range(len(scales))))


def _outline(scale: Scale, finer: Scale | None, coarser: Scale | None) -> Candidates:
    marks = scale.marks
    relief = cv2.addWeighted(marks[EDGE], 0.35, marks[DEPTH], -0.65, 166)
    labels, areas = flood_by_depth(relief, _LEAST_RIDGE)
    labels *= marks[SOLID] > _LEAST_SOLID
    count = len(areas)
    if (belt := marks[BELT] > 127).any():
        # Masks may teach that these are particles, as a large flat sheet can be.
        stretches, numbered = cv2.connectedComponents(belt.view(np.uint8), connectivity=4)
        labels += (numbered + (count - 1)) * belt
        count += stretches - 1
    regions = describe(labels, count)
    fills = regions.areas / (np.pi / 4 * regions.axes.prod(1))
    solid = (regions.areas >= _FEWEST_PIXELS) & (fills >= _LEAST_FILL)
    numbers = 1 + np.flatnonzero(solid[1:]).astype(np.int32)

    height, width = labels.shape
    own = [marks[EDGE], marks[SOLID], marks[SIZE]]
    fine, coarse = own, own
    if finer:
        fine = [shrink(finer.marks[plane], height, width) for plane in (EDGE, SOLID, SIZE)]
    if coarser:
        coarse = [cv2.resize(coarser.marks[p], (width, height)) for p in (EDGE, SOLID, SIZE)]
    # Neighbours hardly ever agree in the low bits of their labels.
    low = labels.astype(np.uint8)
    rim = cv2.compare(cv2.dilate(low, _CROSS), cv2.erode(low, _CROSS), cv2.CMP_NE)
    ridges = own[0], fine[0], coarse[0], marks[DEPTH]
    on_rim = [plane & rim for plane in ridges]
    planes = [rim, *on_rim, *ridges, *own[1:], *fine[1:], *coarse[1:], marks[BELT]]
    sums = sum_planes(labels, count, planes)[:, numbers] / 255
    area, (long, short) = regions.areas[numbers], regions.axes[numbers].T
    rim_px, means = sums[0], sums[9:] / area
    log_size = np.log2(4 * np.sqrt(area / np.pi))
    traits = [
        *(sums[1:5] / np.maximum(rim_px, 1)),
        *((sums[5:9] - sums[1:5]) / (area - rim_px + 0.5)),
        *means[::2],
        # How much larger each scale thinks the particle here is than this outline.
        8 * means[1] - log_size,
        8 * means[3] - log_size - bool(finer),
        8 * means[5] - log_size + bool(coarser),
        log_size,
        np.log(long / short),
        fills[numbers],
        rim_px / (long + short),
        regions.chords[numbers] / np.sqrt(area),
        np.full(len(numbers), finer is None),
        np.full(len(numbers), coarser is None),
    ]
    is_belt = numbers >= len(areas)
    return Candidates(
        scale.step,
        labels,
        regions,
        numbers,
        np.array(traits, np.float32).T,
        is_belt,
        marks[SOLID] <= 127,
    )
