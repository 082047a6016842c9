"""Which pixels of a thumbnail of the region show something other than the empty line."""

import cv2
import numpy as np

from edge.errors import InputError
from edge.optics.frame import Frame, Pixels
from edge.optics.geometry import Corners

_SMALLEST_PART_PX = 12
_LONG_SIDE_PX = 64
# In levels of 255.
_LEAST_CONTRAST = 12.0
_TIMES_THE_NOISE = 5.0
_LEARNING_RATE = 0.05
_SPECK = np.ones((2, 2), np.uint8)
_NEIGHBOURS = np.ones((3, 3), np.uint8)


def thumbnail(frame: Frame, region: Corners | None) -> Pixels:
    """Rows, columns and channels, in levels of 255. Raises InputError."""
    pixels = frame.pixels
    if region is not None:
        x, y, width, height = cv2.boundingRect(np.array(region, np.float32))
        pixels = pixels[y : y + height, x : x + width]
    if not pixels.size:
        raise InputError("the region is outside the frame; move its corners inside")
    scale = _LONG_SIDE_PX / max(pixels.shape[:2])
    height, width = (max(4, round(side * scale)) for side in pixels.shape[:2])
    # Sixteen samples a pixel quiet the noise enough, at a cost that no frame size raises.
    samples = cv2.resize(pixels, (4 * width, 4 * height), interpolation=cv2.INTER_LINEAR)
    small = cv2.resize(samples.astype(np.float32), (width, height), interpolation=cv2.INTER_AREA)
    return np.atleast_3d(small) * np.float32(255 / np.iinfo(pixels.dtype).max)


def difference(first: Pixels, second: Pixels) -> Pixels:
    return np.maximum.reduce(np.abs(first - second).transpose(2, 0, 1).copy())


def grown(mask: Pixels) -> Pixels:
    return cv2.dilate(mask.view(np.uint8), _NEIGHBOURS).view(bool)


def blobs(mask: Pixels) -> list[Pixels]:
    count, labels, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    return [labels == n for n in range(1, count) if stats[n, cv2.CC_STAT_AREA] >= _SMALLEST_PART_PX]


def is_whole(mask: Pixels) -> bool:
    return mask[1:-1, 1:-1].sum() == mask.sum()


class Foreground:
    """Learns the empty line from the first thumbnail, even if a part lies in it."""

    def __init__(self, first: Pixels) -> None:
        self.shape = first.shape
        self.contrast = _LEAST_CONTRAST
        self._empty = first.copy()
        self._gain = np.ones(first.shape[2], np.float32)
        self._free = np.ones(first.shape[:2], bool)
        self._rim = self._free.copy()
        self._rim[1:-1, 1:-1] = False
        # What has lain so long that it counts as scenery, and the line beneath it.
        self._parked = ~self._free
        self._beneath = first.copy()

    @property
    def covered_share(self) -> float:
        return float((self._parked | ~self._free).mean())

    def find(self, picture: Pixels) -> tuple[Pixels, Pixels]:
        """The mask of all that is on the line, and that of any parked thing that moves on."""
        self._follow_light(picture)
        picture = picture / self._gain
        woken = self._wake(picture)
        changed = difference(picture, self._empty) > self.contrast
        changed &= ~self._uncover(picture, changed)
        mask = cv2.morphologyEx(changed.view(np.uint8), cv2.MORPH_CLOSE, _NEIGHBOURS)
        # An even kernel shifts the mask, unless the second step is anchored the other way.
        mask = cv2.dilate(cv2.erode(mask, _SPECK), _SPECK, anchor=(0, 0)).view(bool)
        self._free = ~grown(mask)
        cv2.accumulateWeighted(picture, self._empty, _LEARNING_RATE, self._free.view(np.uint8))
        return mask, woken

    def park_what_lies_there(self) -> bool:
        """Whether the first thumbnail has anything on the line that is clear of its edge."""
        line = self._line_colour()
        unlike = blobs(difference(self._empty, line) > 2 * _LEAST_CONTRAST)
        for blob in filter(is_whole, unlike):
            self._parked |= grown(blob)
        self._beneath[self._parked] = line
        return bool(self._parked.any())

    def park(self, picture: Pixels, mask: Pixels) -> None:
        mask = grown(mask)
        self._beneath[mask & ~self._parked] = self._empty[mask & ~self._parked]
        self._empty[mask] = picture[mask] / self._gain
        self._parked |= mask

    def _follow_light(self, picture: Pixels) -> None:
        if self._free.mean() < 0.1:
            return
        now, empty = picture[self._free][::5], self._empty[self._free][::5]
        gain = np.median((now + 1) / (empty + 1), axis=0)
        residue = np.abs(now / gain - empty).max(axis=1)
        noise, worst = np.percentile(residue, (50, 85))
        contrast = max(_LEAST_CONTRAST, _TIMES_THE_NOISE * float(noise))
        # Light changes nearly all pixels alike, and a large part does not.
        if worst < contrast:
            self._gain = gain
            self.contrast = min(contrast, 2 * self.contrast)

    def _wake(self, picture: Pixels) -> Pixels:
        if self._parked.any():
            was_hidden = difference(self._empty, self._beneath) > 2 * self.contrast
            is_back = difference(picture, self._beneath) < self.contrast / 2
            if (self._parked & was_hidden & is_back).sum() >= _SMALLEST_PART_PX / 2:
                woken, self._parked = self._parked, np.zeros_like(self._parked)
                self._empty[woken] = self._beneath[woken]
                return woken
        return np.zeros_like(self._parked)

    def _uncover(self, picture: Pixels, changed: Pixels) -> Pixels:
        """Learn the line where a part that lay in the first thumbnail has left it."""
        if not changed.any():
            return changed
        line = self._line_colour()
        bare = changed & (2 * difference(picture, line) < difference(self._empty, line))
        self._empty[bare] = picture[bare]
        return bare

    def _line_colour(self) -> Pixels:
        rim = np.where(self._parked[..., None], self._beneath, self._empty)[self._rim]
        return np.median(rim, axis=0)
