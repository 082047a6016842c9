"""From a painted canvas to a photo: shadows, uneven light, glare and the sensor's noise."""

from functools import cache

import cv2
import numpy as np

from edge.simulation.canvas import Canvas
from edge.simulation.textures import Array, clouds

_SPARE_PX = 64


def expose(canvas: Canvas, seed: int, seconds: float, crumpled: range | None = None) -> Array:
    """An RGB photo of eight bits. In the rows `crumpled`, edges are torn and faces creased."""
    size, light = canvas.viewpoint.size, canvas.light
    layers = cv2.resize(canvas.layers, size, interpolation=cv2.INTER_AREA)
    grime, falloff, noise = _fixed_patterns(size)
    if crumpled:
        tears, creases = _crumples(size, crumpled)
        layers = cv2.remap(layers, tears, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        grime = grime + creases
    heights = cv2.extractChannel(layers, 3)
    shade = cv2.resize(_shade(canvas, heights) * falloff, size)
    # Grime is on whatever stands above the floor, whose own texture is painted.
    shade *= 1 + grime * (heights > 0)
    gains = cv2.merge([cv2.convertScaleAbs(shade, alpha=128 * gain) for gain in light.colour])
    photo = cv2.multiply(cv2.cvtColor(layers, cv2.COLOR_RGBA2RGB), gains, scale=1 / 128)

    small = cv2.resize(photo, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    glare = cv2.GaussianBlur(cv2.subtract(small, np.full_like(small, 185)), (0, 0), 2)
    photo = cv2.add(cv2.GaussianBlur(photo, (3, 3), 0.5), cv2.resize(glare, size))

    x, y = np.random.default_rng([seed, round(seconds * 1000)]).integers(0, _SPARE_PX, 2)
    strength = (3.2 - 1.4 * light.sun) / 32
    return cv2.addWeighted(
        photo, 1, noise[y : y + size[1], x : x + size[0]], strength, -128 * strength
    )


def _shade(canvas: Canvas, heights: Array) -> Array:
    """The share of the light that reaches each point, at half the size."""
    viewpoint, towards = canvas.viewpoint, canvas.light.towards
    px_per_m = viewpoint.focal_px / viewpoint.eye[2] / 2
    relief = cv2.resize(heights, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    relief = relief * np.float32(viewpoint.top / 255 * px_per_m)

    # Each pass doubles how far the tops have been swept away from the light.
    slope = towards[2] / np.hypot(*towards[:2])
    away = np.array([-towards[0], towards[1]]) / np.hypot(*towards[:2])
    horizon: Array = relief
    for reach in (1, 2, 4, 8, 16, 32):
        shift = np.column_stack([np.eye(2), away * reach])
        swept = cv2.warpAffine(horizon, shift, relief.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
        horizon = cv2.max(horizon, swept - np.float32(reach * slope))
    depth = horizon - relief
    shadow = 0.4 * cv2.blur((depth / 3).clip(0, 1), (2, 2))
    shadow += 0.6 * cv2.blur((depth / 14).clip(0, 1), (7, 7))

    # A rim high above the floor is no crevice, and must not get a dark halo.
    crevice = ((cv2.blur(relief, (9, 9)) - relief) / 7).clip(0, 1)
    crevice *= (3 - (cv2.dilate(relief, np.ones((13, 13), np.uint8)) - relief) / 22).clip(0, 1)
    hollow = ((cv2.blur(relief, (71, 71)) - relief) / 60).clip(0, 1)
    return (1 - (0.3 + 0.14 * canvas.light.sun) * shadow) * (1 - 0.42 * crevice - 0.25 * hollow)


@cache
def _fixed_patterns(size: tuple[int, int]) -> tuple[Array, Array, Array]:
    """Drawing fresh noise would take as long as all the rest, so frames cut it from one sheet."""
    width, height = size
    rng = np.random.default_rng(0)
    grime = 0.045 * clouds(rng, size, (width // 7, height // 7))
    y, x = np.ogrid[-1 : 1 : height // 2 * 1j, -1 : 1 : width // 2 * 1j]
    falloff = (1.1 - 0.15 * (x + 0.15) ** 2 - 0.09 * y**2).astype(np.float32)
    noise = rng.standard_normal((height + _SPARE_PX, width + _SPARE_PX, 3), np.float32)
    return grime, falloff, (128 + 32 * noise).clip(0, 255).astype(np.uint8)


@cache
def _crumples(size: tuple[int, int], rows: range) -> tuple[Array, Array]:
    """Where each pixel is taken from, and the light and shade of small creases."""
    rng = np.random.default_rng(1)
    cells = size[0] // 13, size[1] // 13
    tears = np.mgrid[: size[0], : size[1]].T.astype(np.float32, order="C")
    inside = np.isin(np.arange(size[1]), rows)[:, None]
    tears += 1.1 * np.dstack([inside * clouds(rng, size, cells) for _ in "xy"])
    folds = cv2.GaussianBlur(np.abs(clouds(rng, size, cells)), (0, 0), 0.7)
    return tears, 0.42 * (folds - np.roll(folds, (1, 1), (0, 1))) * inside
