"""Surfaces as small pictures: stains, rust, concrete."""

from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]


def clouds(rng: Generator, size: tuple[int, int], cells: int | tuple[int, int]) -> Array:
    """Noise of about unit spread, with `cells` blotches across and ever finer ones on top."""
    across, down = (cells, cells) if isinstance(cells, int) else cells
    total: Array = np.zeros((down + 1, across + 1), np.float32)
    for octave in range(5):
        shape = min(down * 2**octave + 1, size[1]), min(across * 2**octave + 1, size[0])
        total = cv2.resize(total, shape[::-1], interpolation=cv2.INTER_CUBIC)
        total += rng.standard_normal(shape, np.float32) * 0.85 * 0.62**octave
    return cv2.resize(total, size, interpolation=cv2.INTER_CUBIC)


def stain(surface: Array, colour: ArrayLike, cover: Array) -> Array:
    """Lay a colour over a surface, fully where `cover` is 1 or more."""
    return surface + (np.asarray(colour, np.float32) - surface) * cover.clip(0, 1)[..., None]


def scratches(rng: Generator, size: tuple[int, int], count: int, reach: tuple[int, int]) -> Array:
    cover = np.zeros(size[::-1], np.uint8)
    starts = rng.uniform(0, size, (count, 2))
    for line in np.stack([starts, starts + rng.normal(0, reach, (count, 2))], 1).astype(np.int32):
        cv2.polylines(cover, [line], False, int(rng.integers(40, 200)), 1, cv2.LINE_AA)
    return cover / np.float32(255)


def painted_steel(rng: Generator, paint: ArrayLike) -> Array:
    """A plate after years of scrap: scraped, chipped, with rust running down it."""
    size = 256, 192
    plate = np.asarray(paint, np.float32) * (1 + 0.07 * clouds(rng, size, 4))[..., None]
    plate = stain(plate, (0.36, 0.25, 0.19), 0.4 * clouds(rng, size, (14, 2)))
    plate = stain(plate, (0.33, 0.21, 0.15), 1.6 * clouds(rng, size, 12) - 1.7)
    return stain(plate, (0.62, 0.62, 0.62), 0.6 * scratches(rng, size, 90, (5, 18)))


def concrete(rng: Generator, size: tuple[int, int]) -> Array:
    """A floor with oil stains, cracks and the marks of tyres."""
    grain = rng.standard_normal(size[::-1], np.float32)
    shade = 1 + 0.045 * clouds(rng, size, 5) + 0.02 * clouds(rng, size, 50) + 0.025 * grain
    floor = np.array([0.62, 0.61, 0.58], np.float32) * shade[..., None]
    floor = stain(floor, (0.27, 0.25, 0.23), (0.6 * clouds(rng, size, 9) - 0.75).clip(0, 0.55))
    tyres, cracks = np.zeros((2, *size[::-1]), np.uint8)
    for _ in range(5):
        x, y = (int(value) for value in rng.uniform((-0.3, 0.9), (1.3, 1.4)) * size)
        radius = int(rng.uniform(0.3, 0.8) * size[0])
        for wheel in (0, size[0] // 7):
            cv2.circle(tyres, (x, y), radius + wheel, int(rng.integers(25, 70)), size[0] // 45)
    for _ in range(4):
        steps = rng.normal(rng.normal(0, 3, 2), 3, (70, 2))
        path = (rng.uniform(0, size) + steps.cumsum(0)).astype(np.int32)
        cv2.polylines(cracks, [path], False, 130, 1, cv2.LINE_AA)
    marks = cv2.blur(tyres, (5, 5)) * (0.8 + 0.4 * clouds(rng, size, 8)) + cracks
    return stain(floor, (0.18, 0.17, 0.16), marks / 255)
