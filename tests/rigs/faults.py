"""Camera faults, applied to sound 8-bit photos. Strengths are shares of the longer side."""

from functools import cache

import cv2
import numpy as np


@cache
def _noise():
    return np.random.default_rng(0).normal(0, 1.5, (1600, 1600)).astype(np.float32)


def noisy(pixels):
    """A sensor adds its noise after the lens has done its worst."""
    noise = _noise()[: pixels.shape[0], : pixels.shape[1]]
    noise = noise[..., None] if pixels.ndim == 3 else noise
    return np.clip(pixels + noise + 0.5, 0, 255).astype(np.uint8)


def gain(pixels, factor):
    return cv2.convertScaleAbs(pixels, alpha=factor)


def stops(pixels, count):
    """Light, before the camera's gamma."""
    return gain(pixels, 2 ** (count / 2.2))


def defocus(pixels, sigma):
    return noisy(cv2.GaussianBlur(pixels, (0, 0), sigma * max(pixels.shape)))


def smear(pixels, length):
    return noisy(cv2.blur(pixels, (round(length * max(pixels.shape)), 1)))


def cover(pixels, share, level=90):
    covered = pixels.copy()
    width = round(share * pixels.shape[1])
    covered[:, -width:] = noisy(np.full_like(pixels[:, -width:], level))
    return covered


def hiss(pixels):
    """A covered camera that has turned up its gain."""
    return np.random.default_rng(0).normal(70, 6, pixels.shape).clip(0, 255).astype(np.uint8)


def knock(pixels, x, y=0.0, degrees=0.0):
    height, width = pixels.shape[:2]
    warp = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1)
    warp[:, 2] += np.array([x, y]) * max(width, height)
    return cv2.warpAffine(pixels, warp, (width, height), borderMode=cv2.BORDER_REPLICATE)


def salt_and_pepper(pixels, share):
    chance = np.random.default_rng(0).random(pixels.shape[:2])
    speckled = pixels.copy()
    speckled[chance < share / 2], speckled[chance > 1 - share / 2] = 0, 255
    return speckled
