"""Shredded scrap on a conveyor. The shredder's blades wear, so the pieces grow."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from edge.simulation.canvas import Canvas, Viewpoint, rectangle
from edge.simulation.exposure import expose
from edge.simulation.light import WEEK, daylight
from edge.simulation.pieces import Pieces, lumps, mix, scatter
from edge.simulation.scene import Film, Shot
from edge.simulation.textures import Array, clouds, painted_steel, scratches, stain

MM_PER_PX = 1.0
METRES_PER_S = 0.8
BLADE_LIFE = 8 * WEEK

# The scale holds at the top of the load, 8 cm above the belt.
_VIEWPOINT = Viewpoint((0, 0, 4.08), tilt=0, focal_px=4000 / MM_PER_PX, size=(1024, 640), top=0.2)
_BETWEEN_RAILS = range(50, 590)
_HALF_VIEW, _HALF_BELT = 0.512, 0.275
# The load is made a stretch of belt at a time, so that any moment is found without its history.
_STRETCH = 0.3
_SPREAD = 0.38
_LAYERS = 1.6
_FINISHES = (
    [(0.6, 0.61, 0.63, 0.6), (0.5, 0.5, 0.51, 0.4), (0.72, 0.73, 0.75, 0.7)] * 5
    + [(0.5, 0.42, 0.36, 0.1), (0.5, 0.46, 0.42, 0.2)] * 3
    + [(0.66, 0.45, 0.34, 0.7), (0.6, 0.54, 0.4, 0.6), (0.4, 0.45, 0.52, 0.2)]
)

REGIONS = {"belt": _VIEWPOINT.corners(rectangle(0.5, 0.22, 0.08))}


@dataclass(frozen=True, eq=False)
class BeltTruth:
    """`d50_mm` is the shredder's median by area. Some of the pieces in view lie under others."""

    d50_mm: float
    diameters_mm: Array


@dataclass(frozen=True)
class Belt:
    """`wear_per_week` is the growth of d50, as a share of `sharp_d50_mm`, until blades change."""

    seed: int = 0
    sharp_d50_mm: float = 36
    wear_per_week: float = 0.05

    def d50_mm(self, seconds: float) -> float:
        return self.sharp_d50_mm * (1 + self.wear_per_week * (seconds % BLADE_LIFE) / WEEK)

    def shoot(self, seconds: float, stopped_at: float | None = None) -> Shot[BeltTruth]:
        """A stopped belt keeps its load, while the light and the noise go on changing."""
        # The belt runs to the right, so what comes later lies further left on it.
        travelled = (seconds if stopped_at is None else stopped_at) * METRES_PER_S
        first = int(travelled / _STRETCH)
        parts, in_view = [], []
        for stretch in range(first, first + 6):
            pieces, x, diameters = self._load(stretch)
            shift = travelled - stretch * _STRETCH + _HALF_VIEW + 0.08
            parts.append(pieces.at(pieces.facets + np.array([shift, 0, 0])))
            in_view.append(diameters[np.abs(x + shift) < _HALF_VIEW])
        load = mix(parts)
        canvas = Canvas(_VIEWPOINT, daylight(self.seed, seconds), _conveyor(self.seed))
        canvas.pieces(load[np.abs(load.facets[:, 0, 0]) < _HALF_VIEW + 0.06])
        truth = BeltTruth(self.d50_mm(seconds), np.concatenate(in_view) * 1000)
        return Shot(expose(canvas, self.seed, seconds, _BETWEEN_RAILS), {"belt": truth})

    def _load(self, stretch: int) -> tuple[Pieces, Array, Array]:
        """The pieces on one stretch, with their places along it and their diameters."""
        rng = np.random.default_rng([self.seed, stretch])
        d50 = self.d50_mm(stretch * _STRETCH / METRES_PER_S) / 1000
        # In a log-normal mix, the medians by count and by area are this far apart.
        median = d50 * np.exp(-2 * _SPREAD**2)
        mean_area = np.pi / 4 * median**2 * np.exp(2 * _SPREAD**2)
        count = round(_LAYERS * _STRETCH * 2 * _HALF_BELT / mean_area)
        diameters = rng.lognormal(np.log(median), _SPREAD, count)
        x = rng.uniform(0, _STRETCH, count)
        y = (2 * rng.beta(1.5, 1.5, count) - 1) * (_HALF_BELT - 0.015)
        # Small pieces sink between large ones.
        arrival = 0.6 * rng.random(count) + 0.4 * (diameters / d50).clip(0, 1)
        places = np.column_stack([x, y, 0.1 * arrival])
        return scatter(rng, lumps(rng, diameters), places, arrival, _FINISHES), x, diameters


@lru_cache(maxsize=2)
def _conveyor(seed: int) -> Array:
    """Rubber between two rails. Its wear runs lengthwise, so it looks alike as it moves."""
    rng = np.random.default_rng(seed)
    size = 512, 320
    rubber = np.full(3, 0.15, np.float32) * (1 + 0.12 * clouds(rng, size, (1, 40)))[..., None]
    dust = 0.12 + 0.1 * clouds(rng, size, (2, 9)) + 0.3 * scratches(rng, size, 150, (150, 0))
    canvas = Canvas(_VIEWPOINT, daylight(seed, 0))
    canvas.plate(rectangle(0.53, 0.33), stain(rubber, (0.42, 0.39, 0.35), dust))
    for side in (-1, 1):
        middle = np.array([0, side * (_HALF_BELT + 0.027), 0])
        paint = painted_steel(rng, (0.36, 0.42, 0.45))
        canvas.plate(rectangle(0.52, 0.025, 0.07) + middle, np.hstack(np.split(paint, 4)))
        places = np.array([(x, middle[1] - side * 0.005, 0.075) for x in np.arange(-4, 5) * 0.12])
        bolts = lumps(rng, np.full(len(places), 0.014))
        canvas.pieces(scatter(rng, bolts, places, np.zeros(len(places)), _FINISHES[:2]))
    return canvas.layers


def film(seed: int) -> Film:
    belt = Belt(seed)
    return Film(lambda seconds: belt.shoot(seconds).pixels, MM_PER_PX)
