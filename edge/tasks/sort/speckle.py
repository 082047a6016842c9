"""Removes salt-and-pepper noise, and leaves a clean photo exactly as it is."""

import cv2
import numpy as np

from edge.optics.frame import Pixels

# Grey levels between a speck and its neighbours' median.
_SPECK = 60
_NOISY_SHARE = 0.004
_PROBE_PX = 256


def despeckle(rgb8: Pixels) -> Pixels:
    if not _is_noisy(rgb8):
        return rgb8
    median = cv2.medianBlur(rgb8, 3)
    # Where specks crowd, the median of nine is a speck too.
    wide = cv2.medianBlur(median, 3)
    cv2.copyTo(wide, _far(median, wide, _SPECK), median)
    saturated = (rgb8 == 0) | (rgb8 == 255)
    far = _far(rgb8, median, _SPECK).astype(bool)
    # JPEG smears specks into their neighbours, so then no pixel can be trusted.
    if saturated[far].mean() < 0.8:
        return wide
    return np.where(saturated, median, rgb8)


def _far(pixels: Pixels, others: Pixels, levels: int) -> Pixels:
    return (cv2.absdiff(pixels, others) > levels).view(np.uint8)


def _is_noisy(rgb8: Pixels) -> bool:
    """Noise has lone specks all over. Print and glints have them only in places."""
    top, left = (max(0, (side - _PROBE_PX) // 2) for side in rgb8.shape[:2])
    probe = np.ascontiguousarray(rgb8[top : top + _PROBE_PX, left : left + _PROBE_PX])
    specks = _far(probe, cv2.medianBlur(probe, 3), _SPECK).astype(np.float32)
    shares = cv2.resize(specks, (6, 6), interpolation=cv2.INTER_AREA).mean(axis=2)
    return bool(np.quantile(shares, 0.1) > _NOISY_SHARE)
