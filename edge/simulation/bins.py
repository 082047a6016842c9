"""One steel bin and the heap in it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from edge.simulation.canvas import Canvas, rectangle
from edge.simulation.pieces import Finish, Pieces, mix, offcuts, scatter, tubes
from edge.simulation.textures import Array, clouds, painted_steel

HALF_WIDTH, HALF_LENGTH = 0.58, 0.66
BASE, RIM = 0.1, 0.95

_TAPER = 0.86
_LIP = 0.055
_HIGHEST = 1.2
# Pieces further down than this share of the depth are hidden by those on top.
_VISIBLE = 0.24
_PAINTS = (0.22, 0.38, 0.58), (0.26, 0.43, 0.36), (0.44, 0.47, 0.5), (0.24, 0.34, 0.48)


@dataclass(frozen=True)
class Scrap:
    """What a bay collects. The counts are of a heap at its highest."""

    finishes: Sequence[Finish]
    sheets: int
    strips: int
    wires: int
    pipes: int


COPPER = Scrap(
    finishes=[(0.8, 0.5, 0.36, 0.9)] * 3
    + [(0.62, 0.38, 0.27, 0.7)] * 3
    + [(0.4, 0.27, 0.22, 0.3), (0.88, 0.62, 0.48, 1), (0.5, 0.38, 0.29, 0.3)],
    sheets=450,
    strips=650,
    wires=650,
    pipes=1100,
)
ALUMINIUM = Scrap(
    finishes=[(0.74, 0.76, 0.79, 0.9), (0.62, 0.64, 0.67, 0.7), (0.5, 0.51, 0.53, 0.4)],
    sheets=1000,
    strips=1300,
    wires=250,
    pipes=250,
)


class Bin:
    """Set down about 10 cm off the middle of its bay, and a little askew."""

    def __init__(self, rng: Generator, bay_x: float, scrap: Scrap) -> None:
        off = rng.uniform(0.06, 0.12) * np.exp(2j * np.pi * rng.random())
        self._place = np.array([bay_x + off.real, off.imag, 0])
        angle = rng.uniform(-0.04, 0.04)
        sin, cos = np.sin(angle), np.cos(angle)
        self._turn = np.array([(cos, sin, 0), (-sin, cos, 0), (0, 0, 1)])
        paint = _PAINTS[rng.integers(len(_PAINTS))]
        self._plates = [painted_steel(rng, paint) for _ in range(3)]
        buried = 0.22 + 0.07 * clouds(rng, (96, 96), 24)
        self._buried = buried[..., None] * np.array(scrap.finishes[0][:3], np.float32)
        heap = _heap(rng, scrap)
        self._heap = heap.at(self._in_hall(heap.facets))

    def paint(self, canvas: Canvas, level: float) -> None:
        """`level` is 1 at the rim."""
        top, bottom = self._ring(RIM), self._ring(BASE)
        canvas.plate(bottom, self._plates[2], 0.95)
        self._walls(canvas, top, bottom, 1.45)
        if level > _VISIBLE:
            canvas.plate(self._ring(BASE + (RIM - BASE) * (level - _VISIBLE)), self._buried)
        arrival = self._heap.arrival
        heap = self._heap[(arrival < level) & (arrival > level - _VISIBLE)]
        spills = heap.facets[..., 2].min(1) > RIM
        canvas.pieces(heap[~spills])

        lip, under_lip = self._ring(RIM, _LIP), self._ring(RIM - 0.07, _LIP)
        self._walls(canvas, top[::-1], self._ring(0)[::-1], 1.7)
        for x in (-0.6, 0, 0.6):
            rib = [(x * HALF_WIDTH + side, -HALF_LENGTH - 0.04, RIM) for side in (-0.03, 0.03)]
            foot = np.array(rib[::-1]) * (_TAPER, _TAPER, 0)
            canvas.plate(self._in_hall(np.vstack([rib, foot])), self._plates[0][:, :16], 2.1)
        self._walls(canvas, lip[::-1], under_lip[::-1], 1.8, rows=16)
        self._walls(canvas, lip, top, 1.05, rows=14)
        canvas.pieces(heap[spills])

    def _walls(
        self, canvas: Canvas, upper: Array, lower: Array, tint: float, rows: int | None = None
    ) -> None:
        for side in range(4):
            corners = np.array([upper[side - 1], upper[side], lower[side], lower[side - 1]])
            if canvas.faces_the_camera(corners):
                canvas.plate(corners, self._plates[side % 3][:rows], tint)

    def _ring(self, z: float, beyond: float = 0) -> Array:
        spread = float(_spread(z))
        return self._in_hall(
            rectangle(HALF_WIDTH * spread + beyond, HALF_LENGTH * spread + beyond, z)
        )

    def _in_hall(self, points: Array) -> Array:
        return points @ self._turn + self._place


def _spread(z: Array | float) -> Array:
    return np.asarray(np.interp(z, (BASE, RIM), (_TAPER, 1)))


def _heap(rng: Generator, scrap: Scrap) -> Pieces:
    """Every piece that the bin may get. Each arrives at the level that it helps to make."""
    half = np.array([HALF_WIDTH, HALF_LENGTH])
    peak = rng.uniform(-0.45, 0.45, 2)
    parts = []
    for shapes in (
        offcuts(rng, scrap.sheets, 0.15, 0.08, 0.12),
        offcuts(rng, scrap.strips, 0.27, 0.028, 0.07),
        offcuts(rng, scrap.wires, 0.26, 0.007, 0.55),
        tubes(rng, scrap.pipes, 0.27, 0.026),
    ):
        arrival = rng.uniform(0, _HIGHEST, len(shapes))
        spot = rng.uniform(-0.92, 0.92, (len(shapes), 2))
        # The first pieces lie where they were tipped.
        spot = peak + (spot - peak) * np.interp(arrival, (0, 0.12), (0.5, 1))[:, None]
        mound = np.exp(-((spot - peak) ** 2).sum(1) / 0.6)
        mound = (mound - mound.mean()) * np.minimum(arrival, 0.24)
        z = BASE + (RIM - BASE) * (arrival + mound)
        places = np.column_stack([spot * half * _spread(z)[:, None], z])
        parts.append(scatter(rng, shapes, places, arrival, scrap.finishes))
    heap = mix(parts)
    facets = heap.facets
    facets[..., 2] = facets[..., 2].clip(BASE)
    room = half * (_spread(facets[..., 2:]) + 0.2 * (facets[..., 2:] > RIM))
    facets[..., :2] = facets[..., :2].clip(-room, room)
    return heap
