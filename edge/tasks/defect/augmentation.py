"""The panel paper's augmentation: four rotations, three scales, four shifts, and noise."""

from collections.abc import Iterator

import cv2
import numpy as np

from edge.optics.frame import Pixels

COPIES = 10

# Degrees, scale, shift across and down as shares of the size, and noise in grey levels.
_CHANGES = (
    *((degrees, 1, 0, 0, 0) for degrees in (45, 90, 180, 270)),
    *((0, scale, 0, 0, 0) for scale in (0.8, 1.1, 1.25)),
    *((0, 1, x, y, 0) for x, y in ((0.1, 0), (-0.1, 0), (0, 0.1), (0, -0.1))),
    (0, 1, 0, 0, 2),
)


def augmented(grey: Pixels, seed: int, copies: int = COPIES) -> Iterator[Pixels]:
    """The photo, then changed copies. The bands of one sample share a seed, and so stay aligned."""
    yield grey
    random = np.random.RandomState(seed)
    height, width = grey.shape
    for change in random.permutation(len(_CHANGES))[: copies - 1]:
        degrees, scale, across, down, noise = _CHANGES[change]
        if degrees in (90, 180, 270):
            yield np.ascontiguousarray(np.rot90(grey, degrees // 90))
        elif noise:
            yield (grey + random.normal(0, noise, grey.shape)).round().clip(0, 255).astype(np.uint8)
        else:
            matrix = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, scale)
            matrix[:, 2] += round(across * width), round(down * height)
            yield cv2.warpAffine(grey, matrix, (width, height), borderMode=cv2.BORDER_REFLECT)
