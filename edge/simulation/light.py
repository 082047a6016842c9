"""The light in the hall through the day, and what it does to a surface."""

from dataclasses import dataclass

import numpy as np

from edge.simulation.textures import Array

HOUR = 3600.0
DAY = 24 * HOUR
WEEK = 7 * DAY

# Simulated time begins with the first shift, on a Monday.
START_HOUR = 6


@dataclass(frozen=True, eq=False)
class Light:
    # A unit vector from the scene to the strongest source.
    towards: Array
    # The gain of red, green and blue.
    colour: Array
    # From 0, lamps alone, to 1, full sun through the roof.
    sun: float

    def on(self, facets: Array, colours: Array, gloss: Array | float, eye: Array) -> Array:
        """The colours of facets (N, 4, 3) as seen from `eye`. Over 1 is glare."""
        normals = _unit(np.cross(facets[:, 2] - facets[:, 0], facets[:, 3] - facets[:, 1]))
        view = _unit(eye - facets[:, 0])
        normals *= np.sign((normals * view).sum(1, keepdims=True))
        lit = 0.42 + 0.68 * (normals @ self.towards).clip(0)
        mirrored = (normals * _unit(view + self.towards)).sum(1).clip(0)
        sheen, glint = gloss * mirrored**10, gloss * mirrored**120
        return colours * (lit + 0.45 * sheen - 0.2 * gloss)[:, None] + 0.4 * glint[:, None]


def daylight(seed: int, seconds: float) -> Light:
    """Warm lamps that never go out, and a sun that crosses the roof behind passing clouds."""
    angle = ((seconds / HOUR + START_HOUR) % 24 - 6) / 13 * np.pi
    phases = np.random.default_rng(seed).uniform(0, 2 * np.pi, 3)
    cloud = np.sin(seconds / HOUR / np.array([0.3, 1.1, 7.0]) + phases).mean()
    sun = max(float(np.sin(angle)), 0) * (0.7 + 0.3 * float(cloud))
    towards = np.array([-0.38 - 0.5 * sun * np.cos(angle), 0.3 + 0.1 * sun, 1])
    colour = np.array([0.92, 0.87, 0.78]) + sun * np.array([0.22, 0.29, 0.42])
    return Light(_unit(towards), colour, sun)


def _unit(vectors: Array) -> Array:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-12)
