"""Two classic segmentations, which `features` counts the regions of."""

import cv2
import numpy as np

from edge.optics.frame import Pixels
from edge.tasks.compiling import compiled
from edge.tasks.size.particles import Floats, Labels

# The complexity Q of the paper.
_COMPLEXITY = 512
_SUPERPIXEL_PX = 5
_COMPACTNESS = 20.0
_ROUNDS = 4


def count_merged_regions(rgb: Pixels) -> float:
    """Statistical region merging, after Nock and Nielsen."""
    height, width = rgb.shape[:2]
    pixels, colours = np.arange(height * width).reshape(height, width), rgb.reshape(-1, 3)
    first = np.concatenate([pixels[:, :-1].ravel(), pixels[:-1].ravel()])
    second = np.concatenate([pixels[:, 1:].ravel(), pixels[1:].ravel()])
    steps = np.abs(colours[first].astype(np.int16) - colours[second]).max(1)
    order = np.argsort(steps, kind="stable")
    bound = 256**2 / (2 * _COMPLEXITY) * np.log(6.0 * pixels.size**2)
    sums = np.column_stack([colours, np.ones(pixels.size)])
    return float(pixels.size - _merge(first[order], second[order], pixels.ravel(), sums, bound))


def flatten_superpixels(rgb: Pixels) -> Pixels:
    """Each SLIC superpixel in its mean colour, after Achanta and others."""
    height, width = rgb.shape[:2]
    lab = cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab)
    y, x = np.indices((height, width))
    pull = _COMPACTNESS / _SUPERPIXEL_PX
    points = np.dstack([pull * y, pull * x, lab]).astype(np.float32)
    columns = -(-width // _SUPERPIXEL_PX)
    labels = (y // _SUPERPIXEL_PX * columns + x // _SUPERPIXEL_PX).astype(np.int32)
    count = int(labels.max()) + 1

    def means(planes: Pixels) -> Floats:
        sums = [np.bincount(labels.ravel(), p.ravel(), count) for p in planes.transpose(2, 0, 1)]
        return np.transpose(sums / np.bincount(labels.ravel(), minlength=count).clip(1))

    for _ in range(_ROUNDS):
        centres = np.ascontiguousarray(means(points), np.float32).reshape(-1, columns, 5)
        _assign(points, centres, labels)
    return means(rgb).astype(np.uint8)[labels]


@compiled
def _merge(first: Labels, second: Labels, root: Labels, sums: Floats, bound: float) -> int:
    """Union-find. A row of `sums` is a region's colour sums and its area. Returns the merges."""
    merges = 0
    for pair in range(len(first)):
        a, b = first[pair], second[pair]
        while root[a] != a:
            root[a] = a = root[root[a]]
        while root[b] != b:
            root[b] = b = root[root[b]]
        gap = 0.0
        for channel in range(3):
            gap = max(gap, abs(sums[a, channel] / sums[a, 3] - sums[b, channel] / sums[b, 3]))
        if a != b and gap * gap <= bound * (1 / sums[a, 3] + 1 / sums[b, 3]):
            root[b] = a
            for column in range(4):
                sums[a, column] += sums[b, column]
            merges += 1
    return merges


@compiled
def _assign(points: Floats, centres: Floats, labels: Labels) -> None:
    """Give each pixel to the nearest of the nine centres that began round it."""
    rows, columns, depth = centres.shape
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            least, home_row, home_column = np.inf, y // _SUPERPIXEL_PX, x // _SUPERPIXEL_PX
            for row in range(max(home_row - 1, 0), min(home_row + 2, rows)):
                for column in range(max(home_column - 1, 0), min(home_column + 2, columns)):
                    distance = 0.0
                    for axis in range(depth):
                        distance += (points[y, x, axis] - centres[row, column, axis]) ** 2
                    if distance < least:
                        least, labels[y, x] = distance, row * columns + column
