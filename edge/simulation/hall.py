"""Two scrap bins under one camera."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from edge.simulation.bins import ALUMINIUM, COPPER, HALF_LENGTH, HALF_WIDTH, RIM, Bin
from edge.simulation.canvas import Canvas, Viewpoint, rectangle
from edge.simulation.exposure import expose
from edge.simulation.forklift import forklift_at, paint_forklift
from edge.simulation.light import daylight
from edge.simulation.pieces import offcuts, scatter
from edge.simulation.scene import Film, Shot
from edge.simulation.stays import BinTruth, bin_at
from edge.simulation.textures import Array, clouds, concrete, stain

_VIEWPOINT = Viewpoint(eye=(0, -1.9, 4.3), tilt=0.47, focal_px=1040, size=(1024, 640), top=1.4)
_BAYS = {"copper": (-0.82, COPPER), "aluminium": (0.82, ALUMINIUM)}
_FLOOR_HALF = 3.2, 2.4
_FLOOR_PX_PER_M = 170

# Each holds the rim of its bin, wherever in the bay that is set down.
REGIONS = {
    name: _VIEWPOINT.corners(
        rectangle(HALF_WIDTH + 0.2, HALF_LENGTH + 0.2, RIM) + np.array([x, 0, 0])
    )
    for name, (x, _) in _BAYS.items()
}


@dataclass(frozen=True)
class Hall:
    """`fill_hours` is the working time from one bin to the next.

    `traffic` is the share of the time that a forklift stands at each bay.
    """

    seed: int = 0
    fill_hours: float = 10
    traffic: float = 0

    def truth(self, seconds: float) -> dict[str, BinTruth]:
        return {
            name: bin_at(self.seed, bay, seconds, self.fill_hours) for bay, name in enumerate(_BAYS)
        }

    def forklifts(self, seconds: float) -> dict[str, tuple[float, float]]:
        """By the name of the bay that each stands at."""
        places = (forklift_at(self.seed, bay, seconds, self.traffic) for bay in range(len(_BAYS)))
        return {name: place for name, place in zip(_BAYS, places, strict=True) if place}

    def shoot(self, seconds: float) -> Shot[BinTruth]:
        truth = self.truth(seconds)
        canvas = Canvas(_VIEWPOINT, daylight(self.seed, seconds), _floor(self.seed))
        for name, state in truth.items():
            if state.level_pct is not None:
                _bin(self.seed, name, state.stay).paint(canvas, state.level_pct / 100)
        for name, (x, y) in self.forklifts(seconds).items():
            paint_forklift(canvas, _BAYS[name][0] + x, y)
        return Shot(expose(canvas, self.seed, seconds), truth)


@lru_cache(maxsize=4)
def _bin(seed: int, name: str, stay: int) -> Bin:
    return Bin(np.random.default_rng([seed, stay, *name.encode()]), *_BAYS[name])


@lru_cache(maxsize=2)
def _floor(seed: int) -> Array:
    rng = np.random.default_rng(seed)
    width, length = (round(2 * half * _FLOOR_PX_PER_M) for half in _FLOOR_HALF)

    def on_texture(points: Array) -> Array:
        return ((points[:, :2] * (1, -1) + _FLOOR_HALF) * _FLOOR_PX_PER_M).astype(np.int32)

    markings, joints = np.zeros((2, length, width), np.uint8)
    for x, _ in _BAYS.values():
        outline = on_texture(rectangle(0.92, 1.08) + np.array([np.sign(x) * 0.92, 0, 0]))
        cv2.polylines(markings, [outline], True, 1, 11)
    cv2.polylines(joints, [on_texture(rectangle(2.05, 1.7))], True, 1, 1)
    unworn = (0.8 + 0.35 * clouds(rng, (width, length), 26)).clip(0, 0.85)
    floor = stain(concrete(rng, (width, length)), (0.82, 0.67, 0.17), markings * unworn)
    canvas = Canvas(_VIEWPOINT, daylight(seed, 0))
    canvas.plate(rectangle(*_FLOOR_HALF), stain(floor, (0.2, 0.2, 0.2), joints * 0.5))
    for x, scrap in _BAYS.values():
        dropped = offcuts(rng, 110, 0.045, 0.011, 0.4)
        places = rng.normal((x, -0.2, 0.005), (0.65, 0.65, 0), (len(dropped), 3))
        canvas.pieces(scatter(rng, dropped, places, np.zeros(len(dropped)), scrap.finishes))
    return canvas.layers


def film(seed: int) -> Film:
    hall = Hall(seed)
    return Film(lambda seconds: hall.shoot(seconds).pixels)
