"""A forklift that now and then holds a tipping box over a bin, and hides part of it."""

from functools import cache

import numpy as np

from edge.simulation.canvas import Canvas, rectangle
from edge.simulation.textures import Array, painted_steel

_VISIT_S = 600
_YELLOW, _BLACK, _ORANGE = (0.9, 0.68, 0.1), (0.1, 0.1, 0.11), (0.85, 0.33, 0.08)
# In the order of painting: x, y, half width, half length, bottom, top and paint.
_BOXES = (
    (-0.5, -0.85, 0.12, 0.25, 0, 0.5, _BLACK),
    (0.5, -0.85, 0.12, 0.25, 0, 0.5, _BLACK),
    (0, -1.3, 0.46, 0.7, 0.2, 1.0, _YELLOW),
    (0, -1.15, 0.22, 0.22, 1.0, 1.2, _BLACK),
    (0, 0, 0.4, 0.3, 1.3, 1.6, _ORANGE),
    (0, 0, 0.33, 0.23, 1.6, 1.61, (0.3, 0.15, 0.08)),
    (-0.28, -0.45, 0.05, 0.06, 0.2, 2.1, _BLACK),
    (0.28, -0.45, 0.05, 0.06, 0.2, 2.1, _BLACK),
    (0, -0.45, 0.33, 0.04, 2.0, 2.1, _BLACK),
    *((x, -1.0, 0.035, 0.4, 2.0, 2.05, _BLACK) for x in (-0.4, -0.2, 0, 0.2, 0.4)),
)


def forklift_at(seed: int, bay: int, seconds: float, traffic: float) -> tuple[float, float] | None:
    """Where its box is, from the middle of the bay. It is there for `traffic` of the time."""
    rng = np.random.default_rng([seed, bay, int(seconds // _VISIT_S)])
    if rng.random() >= traffic:
        return None
    return rng.uniform(-0.2, 0.2), rng.uniform(-0.9, -0.3)


def paint_forklift(canvas: Canvas, x: float, y: float) -> None:
    for left, ahead, half_width, half_length, bottom, top, paint in _BOXES:
        steel, place = _steel(paint), np.array([x + left, y + ahead, 0])
        upper, lower = (rectangle(half_width, half_length, z) + place for z in (top, bottom))
        for side in range(4):
            wall = np.array([upper[side], upper[side - 1], lower[side - 1], lower[side]])
            if canvas.faces_the_camera(wall):
                canvas.plate(wall, steel, 1.3)
        canvas.plate(upper, steel)


@cache
def _steel(paint: tuple[float, float, float]) -> Array:
    return painted_steel(np.random.default_rng(0), paint)
