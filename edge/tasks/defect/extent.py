"""How far a defect reaches: a broad one beyond its spot, a small one over part of its cells."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from edge.inference.arrays import Array
from edge.optics.frame import Frames, first_frame
from edge.tasks.defect.labels import UNKNOWN
from edge.tasks.defect.verdict import Spot, bounds

# The log odds of its kind at which a defect ends.
_RIM_ODDS = -2
# A spot that is wider than this many cells throughout is outlined well enough by them.
_WIDEST = 5
# In deviations of the surface around. A fainter defect shows in texture, and not in shade.
_LEAST_CONTRAST = 3


@dataclass(frozen=True, eq=False)
class Reach:
    """A broad defect is novel at its rim alone, but a spotter taught by masks knows the rest."""

    # For each label, whether masks taught it.
    outlined: Array

    def widened(self, spots: Sequence[tuple[Spot, str]], votes: Array) -> list[tuple[Spot, str]]:
        taken, wide = np.zeros(votes.shape[:2], bool), []
        for spot, label in spots:
            cells, kind = spot.cells & ~taken, votes[spot.cells].max(axis=0).argmax()
            if 2 * cells.sum() < spot.cells.sum():
                continue
            if label != UNKNOWN and self.outlined[kind]:
                others = np.any([each.cells for each, name in spots if name != label], axis=0)
                alike = (votes[..., kind] > _RIM_ODDS) & ~taken & ~others
                _, parts = cv2.connectedComponents((cells | alike).astype(np.uint8))
                cells = np.isin(parts, parts[cells])
            taken |= cells
            wide.append((Spot(cells, spot.peak), label))
        return wide


def filled_share(spot: Array, frames: Frames) -> float:
    """Of the spot's cells: the share of pixels with over half of the defect's contrast."""
    cells = spot.astype(np.uint8)
    if cv2.erode(cells, np.ones((_WIDEST, _WIDEST), np.uint8), borderValue=[0]).any():
        return 1
    near = cv2.dilate(cells, np.ones((3, 3), np.uint8))
    x, y, width, height = cv2.boundingRect(near)
    left, top, right, bottom = bounds(near, first_frame(frames))
    crops = [frame.grey()[top:bottom, left:right] for frame in frames.values()]
    zones = (cells + near)[y : y + height, x : x + width]
    zones = cv2.resize(zones, crops[0].shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    around, inside = zones == 1, zones == 2
    if not around.any() or not inside.any():
        return 1
    contrast = np.max([_contrast(crop, around)[inside] for crop in crops], axis=0)
    peak = np.percentile(contrast, 99)
    return float(np.mean(contrast > peak / 2)) if peak > _LEAST_CONTRAST else 1


def _contrast(grey: Array, around: Array) -> Array:
    shades = cv2.blur(grey.astype(np.float32), (3, 3))
    away = np.abs(shades - np.median(shades[around]))
    return away / (1.5 * np.median(away[around]) + 0.5)
