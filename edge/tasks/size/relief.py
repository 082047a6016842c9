"""From a photo to the landscape that the watershed floods: high on edges, low inside particles."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.optics.frame import Frame, to_8_bits

_GAUSSIAN_WINDOW = (7, 7)
_SIGMA_PX = 6
_MEDIAN_PX = 5
_HIGHLIGHT_PERCENTILE = 98
_HIGHLIGHT_LEVEL = 200


@dataclass(frozen=True, eq=False)
class Relief:
    heights: NDArray[np.uint8]
    # The contrast that smoothing removed, over the edges that it left.
    lost_detail: float


def make_relief(frame: Frame) -> Relief:
    # Eight bits first, so that copies of a photo at any depth round to the same grey.
    grey = Frame(to_8_bits(frame.pixels)).grey()
    darker = np.cumsum(cv2.calcHist([grey], [0], None, [256], [0, 256]), dtype=np.float64)
    highlight = int(np.searchsorted(darker, grey.size * _HIGHLIGHT_PERCENTILE / 100))
    # Exposure would otherwise decide which minima count as shallow.
    grey = cv2.convertScaleAbs(grey, alpha=_HIGHLIGHT_LEVEL / max(highlight, 1))
    smooth = cv2.medianBlur(cv2.GaussianBlur(grey, _GAUSSIAN_WINDOW, _SIGMA_PX), _MEDIAN_PX)
    heights = cv2.convertScaleAbs(
        cv2.magnitude(cv2.Sobel(smooth, cv2.CV_32F, 1, 0), cv2.Sobel(smooth, cv2.CV_32F, 0, 1))
    )
    lost_detail = cv2.norm(grey, smooth) / max(cv2.norm(heights), 1)
    return Relief(np.asarray(heights, np.uint8), lost_detail)
