"""Finds parts by their difference from the empty scene, and cuts them out upright."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from edge.optics.frame import Pixels

# Parts are looked for in a copy of at most this many pixels a side.
_WORKING_PX = 640
# In grey levels, in the channel that differs most.
_DIFFERENT = 20
_SMALLEST_SHARE = 0.001
_GAINS = 0.6, 1.6
_CROP_PX = 224


@dataclass(frozen=True, eq=False)
class Blob:
    """In the frame's pixels, counted from its top left corner."""

    outline: Pixels
    centre: tuple[float, float]
    # Of the long side, anticlockwise, towards the lighter end.
    angle_deg: float
    length: float
    corners: Pixels
    at_edge: bool


def working_copy(rgb8: Pixels) -> Pixels:
    height, width = rgb8.shape[:2]
    scale = min(1, _WORKING_PX / max(width, height))
    size = max(1, round(width * scale)), max(1, round(height * scale))
    return cv2.GaussianBlur(cv2.resize(rgb8, size, interpolation=cv2.INTER_AREA), (3, 3), 0)


def find_blobs(rgb8: Pixels, empty: Pixels) -> list[Blob]:
    """Largest first. `empty` is a working copy of the empty scene."""
    now = working_copy(rgb8)
    # Most of the frame is scene, so the median ratio is the change of light.
    ratios = (now[::8, ::8] + 1.0) / (empty[::8, ::8] + 1.0)
    gains = np.median(ratios.reshape(-1, 3), axis=0).clip(*_GAINS)
    red, green, blue = cv2.split(cv2.absdiff(now, cv2.transform(empty, np.diag(gains))))
    mask: Pixels = (cv2.max(cv2.max(red, green), blue) > _DIFFERENT).view(np.uint8)
    mask = cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    mask = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    large = [line for line in outlines if cv2.contourArea(line) >= _SMALLEST_SHARE * mask.size]
    scale = np.divide(rgb8.shape[1::-1], mask.shape[::-1])
    return [_blob(line, mask, scale) for line in sorted(large, key=cv2.contourArea, reverse=True)]


def _blob(contour: Pixels, mask: Pixels, scale: Pixels) -> Blob:
    left, top, width, height = cv2.boundingRect(contour)
    at_edge = 0 in (left, top) or left + width == mask.shape[1] or top + height == mask.shape[0]
    outline = ((contour[:, 0] + 0.5) * scale).astype(np.float32)
    moments = cv2.moments(outline)
    centre = moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]
    corners = cv2.boxPoints(cv2.minAreaRect(outline))
    side = max(corners[1] - corners[0], corners[2] - corners[1], key=np.linalg.norm)
    across, along = np.linalg.eigvalsh([[moments["mu20"], moments["mu11"]],
                                        [moments["mu11"], moments["mu02"]]])  # fmt: skip
    # The tightest box leans on a part with a head; the axis of inertia wanders on a square one.
    if along > 2 * across:
        turn = math.atan2(2 * moments["mu11"], moments["mu20"] - moments["mu02"]) / 2
        side = np.array([math.cos(turn), math.sin(turn)])
    if np.dot(corners.mean(axis=0) - centre, side) < 0:
        side = -side
    angle = math.degrees(math.atan2(-side[1], side[0]))
    return Blob(outline, centre, angle, 2 * cv2.minEnclosingCircle(outline)[1], corners, at_edge)


def cut_out(rgb8: Pixels, blob: Blob) -> Pixels:
    """The part alone on grey, so that neither its place, its turn nor a neighbour shows."""
    middle, _ = cv2.minEnclosingCircle(blob.outline)
    side = round(1.15 * blob.length)
    warp = cv2.getRotationMatrix2D(middle, -blob.angle_deg, 1)
    warp[:, 2] += side / 2 - np.array(middle)
    upright = cv2.warpAffine(rgb8, warp, (side, side), borderMode=cv2.BORDER_REPLICATE)
    hull = cv2.transform(cv2.convexHull(blob.outline), warp) * (_CROP_PX / side)
    inside = cv2.fillConvexPoly(np.zeros((_CROP_PX,) * 2, np.uint8), hull.astype(np.int32), 1)
    shrinking = cv2.INTER_AREA if side > _CROP_PX else cv2.INTER_LINEAR
    crop = cv2.resize(upright, (_CROP_PX, _CROP_PX), interpolation=shrinking)
    return cv2.copyTo(crop, inside, np.full_like(crop, 128))
