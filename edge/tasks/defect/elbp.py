"""Extended local binary patterns (Liu and others, 2012), as rotation-invariant histograms.

On a ring of neighbours round each pixel, NI compares each with the ring's mean, RD with the
neighbour one pixel further in, and AD with the next on the ring. CI compares the pixel itself with
the photo's mean. All loops run along a row, so that they compile to vector instructions.
"""

import numpy as np
from numpy.typing import NDArray

from edge.tasks.compiling import compiled

Floats = NDArray[np.float32]

# Radius, and neighbours.
RINGS = ((1, 8), (2, 16), (3, 24))
# In grey levels. Interpolation rounds, and equal values must still count as equal.
TIE = np.float32(1e-3)


def elbp(grey: NDArray[np.generic]) -> Floats:
    """For each ring: the shares of CI's 2 values, then of NI's, RD's and AD's riu2 codes.

    Pixels within the radius and one more of the border are not counted.
    """
    pixels = np.ascontiguousarray(grey, np.float32)
    mean = np.float32(pixels.mean(dtype=np.float64))
    parts = []
    for radius, points in RINGS:
        centres = pixels[radius + 1 : -radius - 1, radius + 1 : -radius - 1]
        bright = np.count_nonzero(centres >= mean - TIE)
        counts = np.zeros((3, points + 2), np.int64)
        _count(pixels, radius + 1, *_taps(radius, points), *_taps(radius - 1, points), counts)
        parts.append(np.append((centres.size - bright, bright), counts) / centres.size)
    return np.concatenate(parts).astype(np.float32)


def _taps(radius: int, points: int) -> tuple[NDArray[np.int64], Floats]:
    """Each neighbour's row and column: the whole part, and the rest."""
    angles = 2 * np.pi * np.arange(points) / points
    places = (radius * np.column_stack([-np.sin(angles), np.cos(angles)])).round(9)
    return np.floor(places).astype(np.int64), (places % 1).astype(np.float32)


@compiled
def _interpolate(
    pixels: Floats, y: int, x: int, whole: NDArray[np.int64], rest: Floats, ring: Floats
) -> None:
    for n in range(len(whole)):
        upper = pixels[y + whole[n, 0], x + whole[n, 1] :]
        lower = pixels[y + whole[n, 0] + 1, x + whole[n, 1] :]
        down, across, row = rest[n, 0], rest[n, 1], ring[n]
        for i in range(len(row)):
            above = upper[i] + across * (upper[i + 1] - upper[i])
            below = lower[i] + across * (lower[i + 1] - lower[i])
            row[i] = above + down * (below - above)


@compiled
def _ones(bits: np.int64) -> np.int64:
    bits -= (bits >> 1) & 0x55555555
    bits = (bits & 0x33333333) + ((bits >> 2) & 0x33333333)
    return (((bits + (bits >> 4)) & 0x0F0F0F0F) * 0x01010101 >> 24) & 0xFF


@compiled
def _add_bit(codes: NDArray[np.uint32], bit: int, values: Floats, levels: Floats) -> None:
    for i in range(len(codes)):
        codes[i] |= np.uint32(bit) if values[i] - levels[i] >= -TIE else np.uint32(0)


@compiled
def _count(
    pixels: Floats,
    margin: int,
    whole: NDArray[np.int64],
    rest: Floats,
    inner_whole: NDArray[np.int64],
    inner_rest: Floats,
    counts: NDArray[np.int64],
) -> None:
    points, width = len(whole), pixels.shape[1] - 2 * margin
    ring = np.empty((points, width), np.float32)
    inner = np.empty((points, width), np.float32)
    mean = np.empty(width, np.float32)
    codes = np.empty((3, width), np.uint32)
    for y in range(margin, pixels.shape[0] - margin):
        _interpolate(pixels, y, margin, whole, rest, ring)
        _interpolate(pixels, y, margin, inner_whole, inner_rest, inner)
        mean[:] = 0
        for n in range(points):
            for i in range(width):
                mean[i] += ring[n, i]
        for i in range(width):
            mean[i] /= np.float32(points)
        codes[:] = 0
        for n in range(points):
            _add_bit(codes[0], 1 << n, ring[n], mean)
            _add_bit(codes[1], 1 << n, ring[n], inner[n])
            _add_bit(codes[2], 1 << n, ring[n], ring[(n + 1) % points])
        for operator in range(3):
            row = codes[operator]
            for i in range(width):
                code = np.int64(row[i])
                turned = code >> 1 | (code & 1) << (points - 1)
                row[i] = _ones(code) if _ones(code ^ turned) <= 2 else points + 1
            for i in range(width):
                counts[operator, row[i]] += 1
