"""The particles of the last minutes, pooled, with each stretch of belt counted once."""

import numpy as np

from edge.clock import Moment
from edge.formats.records import Values
from edge.tasks.size.curve import PERCENTS, Curve, curve_values
from edge.tasks.size.options import Basis, SizeOptions
from edge.tasks.size.particles import Particles, Sizing

# The window moves on by one of its parts at a time, which keeps the state small.
_PARTS = 6
_STORED = np.array([0, 2, 5, 10, 16, 23, 30, 40, 50, 60, 70, 80, 84, 90, 95, 98, 100])
_LANDMARKS = 16
# Of a landmark's diameter: how far it may seem to move, and to grow, while it lies still.
_SHIFT, _GROWTH = 0.15, 0.2
_STILL_SHARE = 0.6


def landmarks(particles: Particles) -> list[list[float]]:
    """The place and diameter of the largest particles, by which a frame is known again."""
    rows = _places(particles)
    return rows[np.argsort(-rows[:, 2])[:_LANDMARKS]].round(1).tolist()


def lies_still(before: list[list[float]], particles: Particles) -> bool:
    """Light and noise change a stopped belt's pixels, but not where its particles lie."""
    now = _places(particles)
    found = sum(
        np.any(
            (np.hypot(now[:, 0] - x, now[:, 1] - y) < _SHIFT * size)
            & (np.abs(now[:, 2] / size - 1) < _GROWTH)
        )
        for x, y, size in before
    )
    # One lump stuck in view is no stop.
    return bool(found >= _STILL_SHARE * max(len(before), min(len(now), _LANDMARKS), 1))


def fields_passed(options: SizeOptions, sizing: Sizing, elapsed_s: float | None) -> float | None:
    """How many lengths of the region the belt has moved since the last reading."""
    if not (options.belt_speed_m_s and sizing.field_mm and elapsed_s):
        return None
    length_mm = sizing.field_mm[options.belt_runs == "vertically"]
    return 1000 * options.belt_speed_m_s * elapsed_s / length_mm


def slide(parts: list[Values], window_s: float, moment: Moment) -> list[Values]:
    return [part for part in parts if moment.uptime_s - part["from_s"] <= window_s]


def add(
    parts: list[Values], window_s: float, moment: Moment, sizing: Sizing, basis: Basis, new: float
) -> list[Values]:
    """`new` is the share of the frame that the last one did not show."""
    assert sizing.curve_mm is not None
    part = {
        "from_s": moment.uptime_s,
        "particles": new * sizing.particles.count,
        "amount": new * float(sizing.particles.weights(basis).sum()),
        "sizes": sizing.curve_mm[_STORED],
    }
    if parts and moment.uptime_s - parts[-1]["from_s"] < window_s / _PARTS:
        *parts, last = parts
        part = {
            "from_s": last["from_s"],
            "particles": last["particles"] + part["particles"],
            "amount": last["amount"] + part["amount"],
            "sizes": _pool([last, part])[_STORED],
        }
    return [*parts, {**part, "sizes": [float(f"{size:.6g}") for size in part["sizes"]]}]


def window_values(parts: list[Values], sizing: Sizing) -> Values:
    pooled = curve_values(_pool(parts), sizing.sieves_mm) if parts else {}
    return {
        **{
            f"window_{name}": pooled.get(name)
            for name in ("d50_mm", "d80_mm", "d95_mm", "passing_pct")
        },
        "window_particles": round(sum(part["particles"] for part in parts)),
    }


def _pool(parts: list[Values]) -> Curve:
    sizes = np.unique(np.concatenate([part["sizes"] for part in parts]))
    passing = [np.interp(sizes, part["sizes"], _STORED) for part in parts]
    return np.interp(PERCENTS, np.average(passing, 0, [part["amount"] for part in parts]), sizes)


def _places(particles: Particles) -> Curve:
    return np.column_stack([particles.outlines.centres, particles.diameters()])[particles.chosen]
