"""The watershed transform of an 8-bit relief, by depth or from markers.

Each pixel drains to its lowest neighbour, which makes many small basins. They are then joined
across their passes, lowest first. Only the passes are sorted, by counting, so time and memory are
linear. Pixels have four neighbours, and every pixel gets a label: there are no dividing lines.

On a photo, a branch that depends on a pixel is mispredicted half the time, so the loops over
pixels compute with comparisons instead. They allocate nothing, which keeps compiling short.
"""

import numpy as np
from numba import uint32, uint64
from numpy.typing import NDArray

from edge.tasks.compiling import compiled
from edge.tasks.size.particles import Labels

Relief = NDArray[np.uint8]
Indices = NDArray[np.uint32]

_LEVELS = 256
_RECENT_BITS = 13


def flood_by_depth(relief: Relief, depth: int) -> tuple[Labels, NDArray[np.int64]]:
    """One region, numbered from 1, for each minimum deeper than `depth`; and areas by number."""
    basins = _Basins(relief, _drains(relief))
    region = basins.join(depth)
    numbers = np.cumsum(region == np.arange(len(region)), dtype=np.int32)
    return basins.paint(numbers[region])


def flood_from_markers(relief: Relief, markers: Labels) -> tuple[Labels, NDArray[np.int64]]:
    """Spread each positive marker's number over its region; and areas by number."""
    marked = markers > 0
    relief = np.where(marked, np.uint8(0), relief)
    drains = _drains(relief)
    # A marked pixel drains nowhere, or within its own marker.
    pixels = np.flatnonzero(marked)
    number = markers.ravel()
    drains[pixels] = np.where(number[drains[pixels]] == number[pixels], drains[pixels], pixels)
    basins = _Basins(relief, drains)
    numbers = np.zeros(len(basins.floors), np.int32)
    numbers[drains[pixels] - relief.size] = number[pixels]
    # Marked basins are too deep ever to join each other; any other is shallow enough.
    basins.floors[numbers > 0] = -2 * _LEVELS
    return basins.paint(numbers[basins.join(_LEVELS)])


class _Basins:
    """Takes over `drains`, which then holds each pixel's basin, counted from the pixel count."""

    def __init__(self, relief: Relief, drains: Indices) -> None:
        self._shape = relief.shape
        self._heights = np.require(relief, requirements=["C", "W"]).ravel()
        self._basin_of = drains[: relief.size]
        floors = np.empty(relief.size + 1, np.int32)
        self.floors = floors[: _follow_drains(self._heights, drains, floors)]

    def join(self, depth: int) -> Indices:
        """For each basin, the deepest basin of its region."""
        # Room for the worst case costs nothing until it is written to.
        pairs = np.empty(2 * self._heights.size + 1, np.uint64)
        levels = np.empty(len(pairs), np.uint8)
        recent = np.zeros(1 << _RECENT_BITS, np.uint32)
        borders = np.empty(self._shape[1] + 1, np.uint32)
        count = _find_passes(self._heights, self._basin_of, borders, recent, pairs, levels)
        # For 8-bit keys, numpy's stable sort is a counting sort.
        order = np.argsort(levels[1:count], kind="stable")
        region = np.arange(len(self.floors), dtype=np.uint32)
        _join(pairs[1:][order], levels[1:][order], self.floors, int(depth), region)
        return region

    def paint(self, numbers: Labels) -> tuple[Labels, NDArray[np.int64]]:
        areas = np.zeros(numbers.max() + 1, np.int64)
        _paint(self._basin_of, numbers.view(np.uint32), areas)
        return self._basin_of.view(np.int32).reshape(self._shape), areas


def _drains(relief: Relief) -> Indices:
    """Where each pixel drains to, followed by room for an entry a basin."""
    walled = np.full((relief.shape[0] + 2, relief.shape[1] + 2), _LEVELS, np.uint16)
    walled[1:-1, 1:-1] = relief.astype(np.uint8, casting="safe", copy=False)
    drains = np.empty(2 * relief.size + 1, np.uint32)
    _point_downhill(walled, drains[: relief.size].reshape(relief.shape))
    return drains


@compiled
def _point_downhill(walled: NDArray[np.uint16], drains: Indices) -> None:
    """Of equal heights the first in reading order wins, so no path runs in a circle."""
    height, width = drains.shape
    for y in range(height):
        for x in range(width):
            lowest, step = walled[y, x + 1], -width
            if walled[y + 1, x] < lowest:
                lowest, step = walled[y + 1, x], -1
            if walled[y + 1, x + 1] < lowest:
                lowest, step = walled[y + 1, x + 1], 0
            if walled[y + 1, x + 2] < lowest:
                lowest, step = walled[y + 1, x + 2], 1
            if walled[y + 2, x + 1] < lowest:
                step = width
            drains[y, x] = y * width + x + step


@compiled
def _follow_drains(heights: Relief, drains: Indices, floors: Labels) -> int:
    """Point every pixel at its basin's entry, which points at itself. Returns the basin count."""
    size = uint64(len(heights))
    entry = size
    # This sweep shortens the paths that run up and left, and the next those down and right.
    for pixel in range(size):
        below = drains[pixel]
        is_floor = uint64(below == pixel)
        drains[pixel] = drains[below] + is_floor * (entry - pixel)
        drains[entry] = entry
        floors[entry - size] = heights[pixel]
        entry += is_floor
    for back in range(size):
        at = size - uint64(1) - back
        below = drains[drains[drains[at]]]
        while below < size:
            below = drains[below]
        drains[at] = below
    return int(entry - size)


@compiled
def _find_passes(
    heights: Relief,
    basin_of: Indices,
    borders: Indices,
    recent: Indices,
    pairs: NDArray[np.uint64],
    levels: Relief,
) -> int:
    """List, from index 1, touching basins and the level of their pass. Returns the list's end.

    `recent` remembers where pairs were listed. One that it forgets is listed twice, harmlessly.
    """
    size, width = uint64(len(heights)), uint64(len(borders) - 1)
    one, half = uint64(1), uint64(32)
    pairs[0] = 0
    count = one
    for sweep in range(2 * (size // width) - 1):
        # Along a row, then from that row to the next.
        start, downwards = uint64(sweep >> 1) * width, uint64(sweep & 1)
        step = width if downwards else one
        found = uint64(0)
        for pixel in range(start, start + width - one + downwards):
            borders[found] = pixel
            found += uint64(basin_of[pixel] != basin_of[pixel + step])
        for border in range(found):
            pixel = borders[border]
            here, there = basin_of[pixel] - size, basin_of[pixel + step] - size
            pair = min(here, there) << half | max(here, there)
            slot = pair * uint64(0x9E3779B97F4A7C15) >> uint64(64 - _RECENT_BITS)
            is_new = uint64(pairs[recent[slot]] != pair)
            index = recent[slot] + is_new * (count - recent[slot])
            levels[count] = _LEVELS - 1
            levels[index] = min(levels[index], max(heights[pixel], heights[pixel + step]))
            pairs[index] = pair
            recent[slot] = index
            count += is_new
    return int(count)


@compiled
def _join(
    pairs: NDArray[np.uint64], levels: Relief, floors: Labels, depth: int, region: Indices
) -> None:
    """Union-find: at each pass, the shallower region joins the other unless it is deep itself."""
    for index in range(len(pairs)):
        deep, shallow = uint32(pairs[index] >> uint64(32)), uint32(pairs[index])
        deep, shallow = region[region[deep]], region[region[shallow]]
        while region[deep] != deep:
            region[deep] = deep = region[region[deep]]
        while region[shallow] != shallow:
            region[shallow] = shallow = region[region[shallow]]
        if floors[shallow] < floors[deep]:
            deep, shallow = shallow, deep
        if levels[index] - floors[shallow] <= depth:
            region[shallow] = deep
    for basin in range(len(region)):
        root = region[basin]
        while region[root] != root:
            region[root] = root = region[region[root]]
        region[basin] = root


@compiled
def _paint(basin_of: Indices, numbers: Indices, areas: NDArray[np.int64]) -> None:
    size = uint64(len(basin_of))
    for pixel in range(size):
        number = numbers[basin_of[pixel] - size]
        basin_of[pixel] = number
        areas[number] += 1
