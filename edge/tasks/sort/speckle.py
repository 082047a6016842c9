"""Removes salt-and-pepper noise, and leaves a clean photo exactly as it is."""

import cv2
import numpy as np

from edge.optics.frame import Pixels

# Grey levels between a speck and its neighbours' median.
_SPECK = 60
# Grey levels by which a fine JPEG moves a speck at most, and a sound pixel as a rule.
_JPEG_ERROR, _JPEG_GRAIN = 26, 5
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
        return _despeckle_jpeg(rgb8, around)
    return _fill(rgb8, specks, around)


def _despeckle_jpeg(rgb8: Pixels, median: Pixels) -> Pixels:
    """JPEG leaves specks only nearly black or white, and mixes their grey into the colours."""
    ycc = cv2.cvtColor(rgb8, cv2.COLOR_RGB2YCrCb)
    light, around = ycc[..., 0], cv2.cvtColor(median, cv2.COLOR_RGB2GRAY)
    offsets, margins = cv2.absdiff(light, around), np.minimum(light, 255 - light)
    specks = ((light > around) == (light > 127)) & (offsets > 12) & (margins < _JPEG_ERROR)
    plain = offsets > _SPECK
    # Specks in one channel have lost their mark. A coarse JPEG has left no pixel sound.
    if (plain & specks).sum() <= plain.sum() / 2 or np.median(offsets[~specks]) > _JPEG_GRAIN:
        return median
    sound = (~specks).astype(np.float32)
    # A pixel's colour was weakened by the share of specks around it.
    tints = _blur((ycc[..., 1:] - np.float32(128)) * sound[..., None])
    tints /= _blur(sound * _blur(sound))[..., None] + 1e-3
    colours = (tints + 128).round().clip(0, 255).astype(np.uint8)
    return cv2.cvtColor(np.dstack([_fill(light, specks, around), colours]), cv2.COLOR_YCrCb2RGB)


def _blur(values: Pixels) -> Pixels:
    return cv2.GaussianBlur(values, (0, 0), 1.2)


def _fill(pixels: Pixels, specks: Pixels, around: Pixels) -> Pixels:
    sound = (~specks).astype(np.float32)
    # A trace of the median serves where no neighbour is sound.
    total = cv2.filter2D(pixels * sound, -1, _NEIGHBOURS) + np.float32(0.01) * around
    mended = total / (cv2.filter2D(sound, -1, _NEIGHBOURS) + 0.01)
    return np.where(specks, cv2.convertScaleAbs(mended), pixels)


def _is_noisy(rgb8: Pixels) -> bool:
    """Noise has lone specks all over. Print and glints have them only in places."""
    top, left = (max(0, (side - _PROBE_PX) // 2) for side in rgb8.shape[:2])
    probe = np.ascontiguousarray(rgb8[top : top + _PROBE_PX, left : left + _PROBE_PX])
    specks = (cv2.absdiff(probe, cv2.medianBlur(probe, 3)) > _SPECK).astype(np.float32)
    shares = cv2.resize(specks, (6, 6), interpolation=cv2.INTER_AREA).mean(axis=2)
    return bool(np.quantile(shares, 0.1) > _NOISY_SHARE)
