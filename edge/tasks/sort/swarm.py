"""Particle swarm optimisation, with the whole swarm moved and scored as one array."""

from collections.abc import Callable

import numpy as np

from edge.inference.arrays import Array

_PARTICLES = 40
_STEPS = 1200
# At the first step and the last.
_INERTIA = 0.8, 0.6
_PULL = 1.5
_FASTEST = 0.5


def minimise(cost: Callable[[Array], Array], dimensions: int) -> Array:
    """`cost` takes a position in each row. The same cost gives the same result."""
    random = np.random.default_rng(0)
    shape = _PARTICLES, dimensions
    positions = 0.3 * random.standard_normal(shape, np.float32)
    velocities = np.zeros_like(positions)
    bests, best_costs = positions.copy(), cost(positions)
    for inertia in np.linspace(*_INERTIA, _STEPS).tolist():
        own, social = random.random((2, *shape), np.float32)
        leader = bests[best_costs.argmin()]
        velocities *= inertia
        velocities += _PULL * (own * (bests - positions) + social * (leader - positions))
        positions += velocities.clip(-_FASTEST, _FASTEST, out=velocities)
        costs = cost(positions)
        better = costs < best_costs
        bests[better], best_costs[better] = positions[better], costs[better]
    return bests[best_costs.argmin()]
