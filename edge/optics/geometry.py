"""From a camera's frame to a station's region: rectified, with its scale."""

import math
from dataclasses import dataclass
from typing import Annotated

import cv2
import numpy as np
from pydantic import AfterValidator, Field

from edge.errors import InputError
from edge.optics.frame import Frame, Pixels

Coordinate = Annotated[float, Field(ge=0, le=100_000)]
Corners = tuple[tuple[Coordinate, Coordinate], ...]

_SMALLEST_SIDE_PX = 8


def _clockwise(corners: Corners) -> Corners:
    if len(corners) != 4:
        raise ValueError(f"needs four corners as [x, y], and has {len(corners)}")
    outline = np.array(corners, np.float32)
    if min(_side_lengths(corners)) < _SMALLEST_SIDE_PX:
        raise ValueError(f"has a side under {_SMALLEST_SIDE_PX} pixels; give corners in pixels")
    if not cv2.isContourConvex(outline):
        raise ValueError("the outline crosses itself or bends in; list the corners in turn")
    # Taken the other way round, the corners would mirror the region.
    return corners if cv2.contourArea(outline, oriented=True) > 0 else corners[:1] + corners[:0:-1]


def _side_lengths(corners: Corners) -> list[float]:
    return [math.dist(corners[side], corners[(side + 1) % 4]) for side in range(4)]


Region = Annotated[Corners, AfterValidator(_clockwise)]


@dataclass(frozen=True)
class Geometry:
    """The region's first corner becomes the top left. The scale is that of the result."""

    region: Corners | None = None
    mm_per_px: float | None = None

    def apply(self, frame: Frame) -> Frame:
        """Raises InputError if the region is not inside the frame."""
        pixels = self._rectify(frame.pixels, cv2.INTER_LINEAR)
        return Frame(pixels, self.mm_per_px or frame.mm_per_px)

    def apply_to_mask(self, mask: Pixels) -> Pixels:
        return self._rectify(mask, cv2.INTER_NEAREST)

    def _rectify(self, pixels: Pixels, interpolation: int) -> Pixels:
        if self.region is None:
            return pixels
        corners = np.array(self.region, np.float32)
        frame_height, frame_width = pixels.shape[:2]
        if (corners > (frame_width, frame_height)).any():
            raise InputError(
                f"the region reaches outside the frame of {frame_width}x{frame_height}; "
                "move its corners inside"
            )
        top, right, bottom, left = _side_lengths(self.region)
        width, height = round(max(top, bottom)), round(max(left, right))
        upright = np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float32)
        # Corners lie on the edges of pixels, and OpenCV counts from their centres.
        warp = cv2.getPerspectiveTransform(corners - 0.5, upright - 0.5)
        return cv2.warpPerspective(
            pixels, warp, (width, height), flags=interpolation, borderMode=cv2.BORDER_REPLICATE
        )
