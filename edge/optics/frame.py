"""One image, at the depth that the camera gave."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[Any]

# The name of the frame where there is one camera and no bands or views.
MAIN = "main"


@dataclass(frozen=True, eq=False)
class Frame:
    """`pixels` is grey (H, W) or RGB (H, W, 3), and spans the range of uint8 or uint16.

    Stations share frames, so nobody writes to the pixels.
    """

    pixels: Pixels
    mm_per_px: float | None = None
    # Set by a station, which judges health with more to go by than the region alone.
    sound: bool = False

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        return self.pixels.shape[1], self.pixels.shape[0]

    def grey(self) -> Pixels:
        """One channel, at full depth."""
        if self.pixels.ndim == 2:
            return self.pixels
        return cv2.cvtColor(self.pixels, cv2.COLOR_RGB2GRAY)

    def rgb8(self) -> Pixels:
        """Three channels of eight bits."""
        pixels = to_8_bits(self.pixels)
        return pixels if pixels.ndim == 3 else cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)


Frames = Mapping[str, Frame]


def stands_in(given: Collection[str], wanted: Collection[str]) -> bool:
    """A lone frame serves for a lone band, unless the two have different names of their own."""
    return len(given) == len(wanted) == 1 and MAIN in (*given, *wanted)


def first_frame(frames: Frames) -> Frame:
    return next(iter(frames.values()))


def to_8_bits(pixels: Pixels) -> Pixels:
    return pixels if pixels.dtype == np.uint8 else cv2.convertScaleAbs(pixels, alpha=1 / 257)
