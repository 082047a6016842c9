"""Takes the light out of a photo: each pixel is given relative to its surroundings."""

import cv2
import numpy as np

from edge.optics.frame import Pixels

_CELL_PX = 16
_SIGMA_CELLS = 2.0
# What a pixel as bright as its surroundings becomes, of 255.
_EVEN = 64
# Keeps the noise of black areas from being raised to full contrast.
_DARKEST = 6

_RATIOS = np.arange(256, dtype=np.float32)
# From a levelled pixel to the input of the `edges` network.
NETWORK_INPUT = 2 * (_RATIOS - _EVEN) / (_RATIOS + _EVEN)


def level_light(rgb: Pixels) -> Pixels:
    """Eight bits in and out. Exposure and gradients of light cancel."""
    height, width = rgb.shape[:2]
    grey = cv2.blur(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), (_CELL_PX, _CELL_PX))
    cells: Pixels = cv2.resize(grey, (-(-width // _CELL_PX), -(-height // _CELL_PX)))
    cells = cv2.GaussianBlur(
        cells.astype(np.float32), (0, 0), _SIGMA_CELLS, borderType=cv2.BORDER_REFLECT
    )
    gain = cv2.resize(_EVEN / np.maximum(cells, _DARKEST), (width, height))
    return cv2.merge([cv2.multiply(plane, gain, dtype=cv2.CV_8U) for plane in cv2.split(rgb)])
