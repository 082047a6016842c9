"""Follows parts through the region, and picks one frame of each."""

import math
from dataclasses import dataclass

import numpy as np

from edge.cameras.protocol import Capture
from edge.optics.frame import Pixels, first_frame
from edge.optics.geometry import Corners
from edge.station.foreground import Foreground, blobs, difference, grown, is_whole, thumbnail

_SETTLED_NS = 250_000_000
# Dirt or a shadow that never leaves must not hide the parts that pass over it.
_PARKED_NS = 60_000_000_000
# In pixels of the thumbnail.
_PAST_THE_MIDDLE_PX = 1.5
_LONGEST_STEP_PX = 26


@dataclass(eq=False)
class _Part:
    mask: Pixels
    # The thumbnail in which it last moved, and the time of that.
    still: Pixels
    still_since_ns: int
    is_measured: bool = False
    # Its least distance from the middle of the region so far, and the frames that showed it.
    nearest_px: float = math.inf
    best: Capture | None = None


class Arrivals:
    """A part's frame is the one where it came to rest, or else passed nearest to the middle."""

    def __init__(self, region: Corners | None) -> None:
        self._region = region
        self._foreground: Foreground | None = None
        self._parts: list[_Part] = []

    @property
    def is_covered(self) -> bool:
        """Whether most of the region shows something other than the empty line."""
        return self._foreground is not None and self._foreground.covered_share > 0.5

    def see(self, capture: Capture) -> list[Capture]:
        """One capture for each part that has arrived by now. Raises InputError."""
        picture = thumbnail(first_frame(capture.frames), self._region)
        if self._foreground is None or self._foreground.shape != picture.shape:
            self._foreground, self._parts = Foreground(picture), []
            # An arm would wait for ever for the reading of a part that was there before us.
            return [capture] if self._foreground.park_what_lies_there() else []
        mask, woken = self._foreground.find(picture)
        if woken.any():
            self._parts.append(_Part(woken, picture, capture.taken_ns, is_measured=True))
        gone = self._follow(blobs(mask), picture, capture.taken_ns)
        arrived = [part.best for part in gone if part.best and not part.is_measured]
        for part in self._parts:
            moved = (difference(picture, part.still) > self._foreground.contrast) & grown(part.mask)
            if moved.sum() > max(2, 0.01 * part.mask.sum()):
                part.still, part.still_since_ns = picture, capture.taken_ns
            if not part.is_measured and (chosen := _choose(part, capture)):
                part.is_measured, part.best = True, None
                arrived.append(chosen)
            if capture.taken_ns - part.still_since_ns > _PARKED_NS:
                self._foreground.park(picture, part.mask)
        return list(dict.fromkeys(arrived))

    def _follow(self, found: list[Pixels], picture: Pixels, now_ns: int) -> list[_Part]:
        """Give each blob to the part that it continues, and return the parts that have left."""
        masks: dict[_Part, Pixels] = {}
        touched: set[_Part] = set()
        strays = []
        for blob in found:
            if owners := [part for part in self._parts if (part.mask & blob).any()]:
                # Pieces of one part can come together, and must not count twice.
                owner = max(owners, key=lambda part: part.is_measured)
                masks[owner] = masks.get(owner, blob) | blob
                touched.update(owners)
            else:
                strays.append(blob)
        lost = [part for part in self._parts if part not in touched]
        for blob in strays:
            steps = {part: math.dist(_centre(part.mask), _centre(blob)) for part in lost}
            if steps and min(steps.values()) < _LONGEST_STEP_PX:
                owner = min(steps, key=steps.__getitem__)
                lost.remove(owner)
            else:
                owner = _Part(blob, picture, now_ns)
            masks[owner] = blob
        for part, mask in masks.items():
            part.mask = mask
        self._parts = list(masks)
        return lost


def _choose(part: _Part, capture: Capture) -> Capture | None:
    height, width = part.mask.shape
    from_middle_px = math.dist(_centre(part.mask), ((width - 1) / 2, (height - 1) / 2))
    # A part that is cut by the edge is on its way in or out, unless it is that large.
    is_in_view = is_whole(part.mask) or from_middle_px < min(width, height) / 4
    if is_in_view and capture.taken_ns - part.still_since_ns >= _SETTLED_NS:
        return capture
    if is_in_view and from_middle_px < part.nearest_px:
        part.nearest_px, part.best = from_middle_px, capture
    return part.best if from_middle_px > part.nearest_px + _PAST_THE_MIDDLE_PX else None


def _centre(mask: Pixels) -> tuple[float, float]:
    rows, columns = np.nonzero(mask)
    return float(columns.mean()), float(rows.mean())
