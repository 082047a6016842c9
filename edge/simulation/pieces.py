"""Pieces of scrap, each a few flat facets. A shape is (pieces, facets, 4 corners, xyz)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from edge.simulation.textures import Array

# Red, green, blue and gloss.
Finish = tuple[float, float, float, float]


@dataclass(frozen=True, eq=False)
class Pieces:
    """A row a facet, in the order of `arrival`, which is also the order of painting."""

    facets: Array
    colours: Array
    gloss: Array
    arrival: Array

    def __getitem__(self, rows: Array) -> "Pieces":
        return Pieces(self.facets[rows], self.colours[rows], self.gloss[rows], self.arrival[rows])

    def at(self, facets: Array) -> "Pieces":
        return Pieces(facets, self.colours, self.gloss, self.arrival)


def mix(parts: Sequence[Pieces]) -> Pieces:
    columns = zip(*((p.facets, p.colours, p.gloss, p.arrival) for p in parts), strict=True)
    together = Pieces(*(np.concatenate(column) for column in columns))
    return together[np.argsort(together.arrival, kind="stable")]


def scatter(
    rng: Generator, shapes: Array, places: Array, arrival: Array, finishes: Sequence[Finish]
) -> Pieces:
    """Turn each shape at random, give it a finish and put it in its place."""
    count, facets = shapes.shape[:2]
    turned = (shapes[..., 0] + 1j * shapes[..., 1]) * np.exp(2j * np.pi * rng.random((count, 1, 1)))
    placed = np.stack([turned.real, turned.imag, shapes[..., 2]], -1) + places[:, None, None]
    finish = np.array(finishes)[rng.integers(0, len(finishes), count)]
    finish[:, :3] *= rng.uniform(0.78, 1.1, (count, 1))
    finish = finish.repeat(facets, 0)
    return Pieces(placed.reshape(-1, 4, 3), finish[:, :3], finish[:, 3], arrival.repeat(facets))


def offcuts(rng: Generator, count: int, length: float, width: float, bend: float) -> Array:
    """Strips of sheet, folded and twisted. Narrow ones that `bend` much are wire and turnings."""
    folds = 6 if bend > 0.3 else 3
    scale = rng.lognormal(0, 0.3, (count, 1))
    heading = rng.normal(rng.normal(0, bend, (count, 1)), bend / 2, (count, folds + 1)).cumsum(1)
    rise = rng.normal(0, 0.3, (count, folds + 1))
    spine = np.stack([np.cos(heading), np.sin(heading), rise], -1).cumsum(1)
    spine = (spine - spine.mean(1, keepdims=True)) * (scale * length / folds)[..., None]
    twist = rng.normal(rng.normal(0, 0.35, (count, 1)), 0.2, (count, folds + 1))
    across = np.stack([-np.sin(heading), np.cos(heading), twist], -1)
    across *= (rng.lognormal(0, 0.3, (count, 1)) * width / 2)[..., None]
    return _between(spine - across, spine + across)


def tubes(rng: Generator, count: int, length: float, diameter: float) -> Array:
    """The upper half of straight pipes, as four strips each."""
    around = np.linspace(0, np.pi, 5)
    ring = np.stack([0 * around, np.cos(around), np.sin(around)], -1)
    ring = ring * rng.lognormal(np.log(diameter / 2), 0.3, (count, 1, 1))
    half = np.column_stack([np.ones(count), np.zeros(count), rng.normal(0, 0.13, count)])
    half = half[:, None] * rng.lognormal(np.log(length / 2), 0.35, (count, 1, 1))
    return _between(ring - half, ring + half)


def lumps(rng: Generator, diameters: Array) -> Array:
    """Crumpled pieces. Seen from above, each has the area of a circle of its diameter."""
    count, sides = len(diameters), 8
    angles = (np.arange(sides) + rng.uniform(-0.35, 0.35, (count, sides))) * 2 * np.pi / sides
    radii = rng.uniform(0.65, 1.15, (count, sides))
    x, y = radii * np.cos(angles) * rng.uniform(1, 1.7, (count, 1)), radii * np.sin(angles)
    area = (x * np.roll(y, -1, 1) - y * np.roll(x, -1, 1)).sum(1, keepdims=True) / 2
    edge = np.stack([x, y, rng.normal(0, 0.08, x.shape)], -1)
    crown = edge[:, ::2] * rng.uniform(0.35, 0.75, (count, 4, 1))
    crown[..., 2] = rng.uniform(0.2, 0.6, (count, 4))
    points = np.concatenate([edge, crown], 1)
    points *= (diameters[:, None] / 2 * np.sqrt(np.pi / area))[..., None]
    return points[:, _LUMP_FACETS]


# Corners 0 to 7 are a lump's edge, and 8 to 11 its crown.
_LUMP_FACETS = np.array(
    [(2 * i, 2 * i + 1, 8 + (i + 1) % 4, 8 + i) for i in range(4)]
    + [(2 * i + 1, (2 * i + 2) % 8, 8 + (i + 1) % 4, 8 + (i + 1) % 4) for i in range(4)]
    + [(8, 9, 10, 11)]
)


def _between(one: Array, other: Array) -> Array:
    return np.stack([one[:, :-1], one[:, 1:], other[:, 1:], other[:, :-1]], 2)
