"""Pictures with particles of a known size."""

import cv2
import numpy as np

from edge.optics.frame import MAIN, Frame
from edge.tasks.sample import Sample


def discs(diameter, seed=0, side=320, ground=50, gap=1.25):
    """Discs that lie apart on a plain ground, and their mask. None is cut by the frame."""
    rng, mask, centres = np.random.default_rng(seed), np.zeros((side, side), np.int32), []
    y, x = np.indices(mask.shape)
    for centre in rng.uniform(0.6 * diameter, side - 0.6 * diameter, (300, 2)):
        if not centres or np.hypot(*(centres - centre).T).min() > gap * diameter:
            centres.append(centre)
            mask[np.hypot(x - centre[0], y - centre[1]) < diameter / 2] = len(centres)
    shades = np.append(ground, rng.uniform(140, 220, len(centres)))
    return cv2.GaussianBlur(shades[mask].astype(np.uint8), (0, 0), 0.7), mask


def sample(pixels, mask=None, mm_per_px=None, group=None, **cells):
    frames = {MAIN: Frame(pixels, mm_per_px)}
    read_mask = None if mask is None else lambda: mask
    return Sample("a.png", "labels.csv, line 2", (MAIN,), cells, group, lambda: frames, read_mask)
