"""Takes the light out of a photo: each pixel is given relative to its surroundings."""

import cv2
import numpy as np

from edge.optics.frame import Pixels

_CELL_PX = 16
_SIGMA_CELLS = 2.0
# What a pixel as bright as its surroundings becomes, of 255.
EVEN = 64
# Keeps the noise of black areas from being raised to full contrast.
_DARKEST = 6

_RATIOS = np.arange(256, dtype=np.float32)
# From a levelled pixel to the input of the `edges` network.
NETWORK_INPUT = 2 * (_RATIOS - EVEN) / (_RATIOS + EVEN)


def level_light(rgb: Pixels) -> Pixels:
    """Eight bits in and out. Exposure and gradients of light cancel."""
    return amplify(rgb, light_gain(rgb))


def light_gain(rgb: Pixels) -> Pixels:
    """The factor that levels each pixel."""
    height, width = rgb.shape[:2]
    grey = cv2.blur(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), (_CELL_PX, _CELL_PX))
    cells: Pixels = cv2.resize(grey, (-(-width // _CELL_PX), -(-height // _CELL_PX)))
    cells = cv2.GaussianBlur(
        cells.astype(np.float32), (0, 0), _SIGMA_CELLS, borderType=cv2.BORDER_REFLECT
    )
    return cv2.resize(EVEN / np.maximum(cells, _DARKEST), (width, height))


def amplify(rgb: Pixels, gain: Pixels) -> Pixels:
    return cv2.multiply(rgb, cv2.cvtColor(gain, cv2.COLOR_GRAY2RGB), dtype=cv2.CV_8U)
