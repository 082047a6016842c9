"""Removes salt-and-pepper noise, and leaves a clean photo exactly as it is."""

import cv2
import numpy as np

from edge.optics.frame import Pixels

# Grey levels between a speck and its neighbours' median.
_SPECK = 60
_NOISY_SHARE = 0.004
_PROBE_PX = 256
_NEIGHBOURS = np.array([[1, 4, 1], [4, 0, 4], [1, 4, 1]], np.float32)


def despeckle(rgb8: Pixels) -> Pixels:
    """Each speck becomes the mean of its sound neighbours. A median would blur the rest too."""
    if not _is_noisy(rgb8):
        return rgb8
    around = cv2.medianBlur(rgb8, 5)
    offsets = cv2.absdiff(rgb8, around)
    specks = ((rgb8 == 0) | (rgb8 == 255)) & (offsets > 4)
    if specks[offsets > _SPECK].mean() < 0.8:
        # JPEG has left the specks only nearly black or white, and tinted.
        grey, usual = (cv2.cvtColor(p, cv2.COLOR_RGB2GRAY).astype(np.int16) for p in (rgb8, around))
        dark, bright = grey < np.minimum(30, usual - 12), grey > np.maximum(225, usual + 12)
        specks = np.dstack([dark | bright] * 3)
    sound = (~specks).astype(np.float32)
    # A trace of the median serves where no neighbour is sound.
    total = cv2.filter2D(rgb8 * sound, -1, _NEIGHBOURS) + np.float32(0.01) * around
    mended = total / (cv2.filter2D(sound, -1, _NEIGHBOURS) + 0.01)
    return np.where(specks, cv2.convertScaleAbs(mended), rgb8)


def _is_noisy(rgb8: Pixels) -> bool:
    """Noise has lone specks all over. Print and glints have them only in places."""
    top, left = (max(0, (side - _PROBE_PX) // 2) for side in rgb8.shape[:2])
    probe = np.ascontiguousarray(rgb8[top : top + _PROBE_PX, left : left + _PROBE_PX])
    specks = (cv2.absdiff(probe, cv2.medianBlur(probe, 3)) > _SPECK).astype(np.float32)
    shares = cv2.resize(specks, (6, 6), interpolation=cv2.INTER_AREA).mean(axis=2)
    return bool(np.quantile(shares, 0.1) > _NOISY_SHARE)
