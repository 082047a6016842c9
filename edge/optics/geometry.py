"""From a camera's frame to a station's region: rectified, with its scale."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated

import cv2
import numpy as np
from pydantic import AfterValidator, Field

from edge.errors import InputError
from edge.optics.calibration import Alignment, Lens, Scale, stretch, transform
from edge.optics.frame import MAIN, Frame, Pixels
from edge.optics.warp import Size, Warp, between, outline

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
    """The region's first corner becomes the top left. The scale is that of the result.

    The region and `scale` are in the pixels of the base band, which is any that is not in `align`.
    """

    region: Corners | None = None
    mm_per_px: float | None = None
    # By band. That of MAIN serves each base band that has none of its own.
    lenses: Mapping[str, Lens] = field(default_factory=dict)
    scale: Scale | None = None
    align: Mapping[str, Alignment] = field(default_factory=dict)

    @property
    def has_scale(self) -> bool:
        return self.mm_per_px is not None or self.scale is not None

    def apply(self, frame: Frame) -> Frame:
        """For one frame. Raises InputError if the region is not inside it."""
        return self.warp(MAIN, {MAIN: frame.size}).apply(frame)

    def apply_to_mask(self, mask: Pixels) -> Pixels:
        """For a mask that was drawn on the base band."""
        return self.warp(MAIN, {MAIN: Frame(mask).size}).resample(mask, cv2.INTER_NEAREST)

    def warp(self, band: str, sizes: Mapping[str, Size]) -> Warp:
        """For one of the bands. Raises InputError if the region is not inside the frame."""
        size, lens = sizes[band], self._lens(band)
        if alignment := self.align.get(band):
            base = next((name for name in sizes if name not in self.align), MAIN)
            base_size = sizes.get(base, alignment.base_size)
            plain = self._base_warp(base_size, self._lens(base))
            there, here = np.hsplit(np.array(alignment.points), 2)
            across = cv2.findHomography(
                _ideal(there, alignment.base_size, base_size, plain.lens),
                _ideal(here, alignment.size, size, lens),
            )[0]
            return Warp(size, plain.size, across @ plain.homography, lens, plain.mm_per_px)
        return self._base_warp(size, lens)

    def misfit(self, sizes: Mapping[str, Size]) -> str | None:
        """Says so if a calibration file was made with frames of another size."""
        for band, size in sizes.items():
            for made in filter(None, (self._lens(band), self.align.get(band, self.scale))):
                if made.size != size:
                    return (
                        f"the {made.KIND} file is for frames of {made.size[0]}x{made.size[1]}, "
                        f"not {size[0]}x{size[1]}; calibrate again at this size"
                    )
        return None

    def _lens(self, band: str) -> Lens | None:
        return self.lenses.get(band, None if band in self.align else self.lenses.get(MAIN))

    def _base_warp(self, size: Size, lens: Lens | None) -> Warp:
        corners, extent, homography = outline(size), size, np.eye(3)
        if self.region is not None:
            if (np.array(self.region) > size).any():
                raise InputError(
                    f"the region reaches outside the frame of {size[0]}x{size[1]}; "
                    "move its corners inside"
                )
            # Corners lie on the edges of pixels, and OpenCV counts from their centres.
            corners = _ideal(np.array(self.region) - 0.5, size, size, lens)
            top, right, bottom, left = _side_lengths(tuple(corners))
            extent = round(max(top, bottom)), round(max(left, right))
            homography = between(outline(extent), corners)
        mm_per_px = self.mm_per_px
        if self.scale is not None:
            pixels, places = np.hsplit(np.array(self.scale.points), 2)
            pixels = _ideal(pixels, self.scale.size, size, lens)
            if len(pixels) == 2:
                ends = transform(np.linalg.inv(homography), pixels)
                measured = math.dist(*places) / math.dist(*ends)
            else:
                to_mm = cv2.findHomography(pixels, places)[0]
                extent, homography, measured = _from_above(corners, to_mm)
            mm_per_px = mm_per_px or measured
        return Warp(size, extent, homography, lens, mm_per_px)


def _ideal(points: Pixels, made_at: Size, size: Size, lens: Lens | None) -> Pixels:
    points = transform(stretch(made_at, size), points)
    return points if lens is None else lens.straighten(points, size)


def _from_above(corners: Pixels, to_mm: Pixels) -> tuple[Size, Pixels, float]:
    """The upright rectangle of the plane that lies within the corners, with square pixels."""
    depths = np.column_stack([corners, np.ones(4)]) @ to_mm[2]
    if depths.min() * depths.max() <= 0:
        raise InputError("the view reaches past the horizon of the scale; draw a smaller region")
    places = transform(to_mm, corners)
    along = places[1] - places[0] + places[2] - places[3]
    along /= np.linalg.norm(along)
    down = np.array([-along[1], along[0]])
    axes = np.array([along, down * np.sign(down @ (places[3] - places[0]))])
    _, first, last, _ = np.sort(places @ axes.T, axis=0)
    area_mm, area_px = (cv2.contourArea(quad.astype(np.float32)) for quad in (places, corners))
    mm_per_px = math.sqrt(area_mm / area_px)
    width, height = (int(side) for side in (last - first) / mm_per_px + 1e-3)
    if min(width, height) < _SMALLEST_SIDE_PX:
        raise InputError("the region holds no rectangle of the scale's plane; draw it squarer")
    rectangle = (first + (outline((width, height)) + 0.5) * mm_per_px) @ axes
    seen = transform(np.linalg.inv(to_mm), rectangle)
    return (width, height), between(outline((width, height)), seen), mm_per_px
