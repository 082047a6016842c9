"""Paints a scene from back to front. Lengths are metres: x right, y away, z up."""

from dataclasses import dataclass

import cv2
import numpy as np

from edge.simulation.light import Light
from edge.simulation.pieces import Pieces
from edge.simulation.textures import Array

# Painting larger and scaling down smooths edges faster than anti-aliased polygons do.
OVERSAMPLE = 2

Corners = tuple[tuple[int, int], ...]


@dataclass(frozen=True)
class Viewpoint:
    """A pinhole camera that looks down, and leans forward by `tilt` radians."""

    eye: tuple[float, float, float]
    tilt: float
    focal_px: float
    size: tuple[int, int]
    # The height of the tallest thing in view.
    top: float

    def project(self, points: Array) -> Array:
        x, y, z = np.moveaxis(points - self.eye, -1, 0)
        sin, cos = np.sin(self.tilt), np.cos(self.tilt)
        scale = self.focal_px / (y * sin - z * cos)
        return np.stack([x * scale, -(y * cos + z * sin) * scale], -1) + np.divide(self.size, 2)

    def corners(self, points: Array) -> Corners:
        return tuple((round(x), round(y)) for x, y in self.project(points))


def rectangle(half_width: float, half_length: float, z: float = 0) -> Array:
    """Level and about the origin, clockwise from the top left of the picture."""
    signs = np.array([(-1, 1, 1), (1, 1, 1), (1, -1, 1), (-1, -1, 1)])
    return signs * (half_width, half_length, z)


class Canvas:
    """`layers` holds red, green, blue and height, from which shadows are worked out later."""

    def __init__(self, viewpoint: Viewpoint, light: Light, under: Array | None = None) -> None:
        self.viewpoint = viewpoint
        self.light = light
        width, height = viewpoint.size
        shape = height * OVERSAMPLE, width * OVERSAMPLE, 4
        self.layers: Array = np.zeros(shape, np.uint8) if under is None else under.copy()
        self._eye = np.array(viewpoint.eye)

    def faces_the_camera(self, corners: Array) -> bool:
        """Whether the camera sees these corners clockwise."""
        return cv2.contourArea(self._place(corners).astype(np.float32), oriented=True) > 0

    def plate(self, corners: Array, texture: Array, tint: float = 1) -> None:
        """Stretch a texture over four corners, the first two of which are its top edge."""
        rows, columns = texture.shape[:2]
        lit = self.light.on(corners[None], np.full((1, 3), tint), 0, self._eye)[0]
        heights = np.linspace(corners[0, 2], corners[3, 2], rows) / self.viewpoint.top
        source = np.empty((rows, columns, 4), np.float32)
        source[..., :3] = texture * lit.astype(np.float32)
        source[..., 3] = heights[:, None]
        placed = self._place(corners)
        limit = self.layers.shape[1::-1]
        left, top = np.floor(placed.min(0)).clip(0, limit).astype(int)
        right, bottom = np.ceil(placed.max(0)).clip(0, limit).astype(int)
        if left == right or top == bottom:
            return
        # A margin keeps the texture's border out, so that neighbouring plates meet with no seam.
        inner = np.array([(1, 1), (columns - 2, 1), (columns - 2, rows - 2), (1, rows - 2)])
        warp = cv2.getPerspectiveTransform(
            inner.astype(np.float32), (placed - (left, top)).astype(np.float32)
        )
        size = int(right - left), int(bottom - top)
        warped = cv2.warpPerspective(cv2.convertScaleAbs(source, alpha=255), warp, size)
        mask = np.zeros(size[::-1], np.uint8)
        cv2.fillConvexPoly(mask, (placed - (left, top)).round().astype(np.int32), 1)
        cv2.copyTo(warped, mask, self.layers[top:bottom, left:right])

    def pieces(self, pieces: Pieces) -> None:
        facets = pieces.facets
        colours = self.light.on(facets, pieces.colours, pieces.gloss, self._eye)
        values = np.column_stack([colours, facets[..., 2].mean(1) / self.viewpoint.top])
        outlines = self._place(facets).round().astype(np.int32)
        for outline, value in zip(outlines, (values.clip(0, 1) * 255).tolist(), strict=True):
            cv2.fillConvexPoly(self.layers, outline, value)

    def _place(self, points: Array) -> Array:
        return self.viewpoint.project(points) * OVERSAMPLE
