"""What helps to aim a camera: how sharp its picture is, and how well exposed."""

import cv2
import numpy as np

from edge.diagnosis.cures import CURES
from edge.formats.records import Values
from edge.optics.frame import Frame
from edge.optics.norm import Norm
from edge.optics.vitals import take_vitals, thumbnail

_SPOT_PX = 320, 200
_BARS = 32
# More white than this hides detail, long before a frame is refused.
_GLARE = 0.05


def spot_of(frame: Frame, x: float, y: float) -> list[int]:
    """Left, top, width and height of the patch to focus on. x and y are shares of the frame."""
    size = np.minimum(_SPOT_PX, frame.size)
    corner = np.clip(np.multiply((x, y), frame.size) - size / 2, 0, frame.size - size)
    return [*map(int, corner), *map(int, size)]


def sharpness(spot: Frame) -> float:
    """The steepness of its edges against its brightness, so that more light is not more focus."""
    # Smoothing keeps the sensor's noise from counting as detail.
    grey = cv2.GaussianBlur(spot.grey().astype(np.float32), (3, 3), 0)
    slopes = cv2.magnitude(cv2.Sobel(grey, -1, 1, 0), cv2.Sobel(grey, -1, 0, 1))
    return float(100 * np.sqrt(np.square(slopes).mean()) / max(grey.mean(), 1))


def assess(frame: Frame, spot: Frame) -> Values:
    """Judged by the rules that a station applies before it has a model."""
    small = thumbnail(frame)
    vitals = take_vitals(small)
    counts = cv2.calcHist([Frame(small).grey()], [0], None, [_BARS], [0, 256]).ravel()
    if fault := Norm().fault(vitals):
        tone, advice = "bad", CURES[fault]
    elif vitals.clipped > _GLARE:
        tone, advice = "warn", "Usable, but glare hides some detail. Less light would be better."
    else:
        tone, advice = "ok", "The picture is good enough to measure."
    return {
        "sharpness": round(sharpness(spot), 1),
        "white_pct": round(100 * vitals.clipped, 1),
        "histogram": (counts / counts.max()).astype(float).round(3).tolist(),
        "tone": tone,
        "advice": advice,
    }
