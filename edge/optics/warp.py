"""All of a band's geometry as one resampling: lens, alignment, knock, region and perspective."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from edge.optics.calibration import Lens, transform
from edge.optics.frame import Frame, Pixels

Size = tuple[int, int]

_NO_SHIFT_PX = 1e-3


@dataclass(frozen=True, eq=False)
class Warp:
    """`homography` leads from the result's pixels to the frame's, as an ideal lens shows them."""

    frame_size: Size
    size: Size
    homography: Pixels
    lens: Lens | None
    mm_per_px: float | None

    @property
    def corners(self) -> Pixels:
        """Where the result lies in the frame."""
        ideal = transform(self.homography, outline(self.size))
        return ideal if self.lens is None else self.lens.bend(ideal, self.frame_size)

    def after(self, knock: Pixels) -> "Warp":
        """`knock` is the homography from where things were in the frame to where they are."""
        corners = transform(knock, self.corners)
        if self.lens is not None:
            corners = self.lens.straighten(corners, self.frame_size)
        return replace(self, homography=between(outline(self.size), corners))

    def apply(self, frame: Frame) -> Frame:
        pixels = self.resample(frame.pixels, cv2.INTER_LINEAR)
        return Frame(pixels, self.mm_per_px or frame.mm_per_px)

    def resample(self, pixels: Pixels, interpolation: int) -> Pixels:
        border = cv2.BORDER_REPLICATE
        if self.lens is not None:
            return cv2.remap(pixels, *self._maps, interpolation, borderMode=border)
        if self._crop is not None:
            return np.ascontiguousarray(pixels[self._crop])
        flags = interpolation | cv2.WARP_INVERSE_MAP
        return cv2.warpPerspective(pixels, self.homography, self.size, None, flags, border)

    @cached_property
    def _crop(self) -> tuple[slice, slice] | None:
        """The rows and columns, if the result is a rectangle of the frame's own pixels."""
        shifts = self.corners - outline(self.size)
        first = np.round(shifts[0]).astype(int)
        end = first + self.size
        inside = (first >= 0).all() and (end <= self.frame_size).all()
        if not inside or np.abs(shifts - first).max() > _NO_SHIFT_PX:
            return None
        return slice(first[1], end[1]), slice(first[0], end[0])

    @cached_property
    def _maps(self) -> tuple[Pixels, Pixels]:
        assert self.lens is not None
        matrix = self.lens.matrix(self.frame_size)
        from_rays = np.linalg.inv(self.homography) @ matrix
        distortion = np.array(self.lens.distortion)
        return cv2.initUndistortRectifyMap(
            matrix, distortion, from_rays, np.eye(3), self.size, cv2.CV_16SC2
        )


def outline(size: Size) -> Pixels:
    """A picture's corners, clockwise, counted from its first pixel's centre."""
    return np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * size - 0.5


def grid_over(size: Size) -> Pixels:
    """Six by six points, from corner to corner of a picture."""
    return np.indices((6, 6)).reshape(2, -1).T / 5 * size - 0.5


def between(corners: Pixels, others: Pixels) -> Pixels:
    return cv2.getPerspectiveTransform(corners.astype(np.float32), others.astype(np.float32))
