"""A size distribution, held as the size at each whole percent from 0 to 100."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge.tasks.size.options import Basis

Curve = NDArray[np.float64]

PERCENTS = np.arange(101)
REPORTED = (10, 16, 50, 80, 84, 95)

# A particle weighs its diameter to this power.
_POWER = {"count": 0, "area": 2, "volume": 3}
# Particles of one size have an infinite exponent.
_MOST_UNIFORM = 100
# Smoothing any wider would spread one lump over the whole curve.
_FEWEST_SMOOTHED = 20


def weighted_curve(diameters: NDArray[Any], weights: NDArray[Any]) -> Curve:
    order = np.argsort(diameters)
    finer = np.cumsum(weights[order]) - weights[order] / 2
    return np.interp(PERCENTS, 100 * finer / weights.sum(), diameters[order])


def basis_weights(diameters: NDArray[Any], areas: NDArray[Any], basis: Basis) -> NDArray[Any]:
    return areas * diameters ** (_POWER[basis] - _POWER["area"])


def particle_areas(mask: NDArray[Any]) -> NDArray[Any]:
    return np.unique_counts(mask[mask > 0]).counts


def curve_of_areas(areas: NDArray[Any], basis: Basis) -> Curve:
    """The curve of the diameters of circles with these areas."""
    diameters = np.sqrt(areas * (4 / np.pi))
    return weighted_curve(diameters, basis_weights(diameters, areas, basis))


def change_basis(curve: Curve, old: Basis, new: Basis) -> Curve:
    if old == new:
        return curve
    middles = (curve[1:] + curve[:-1]) / 2
    return weighted_curve(middles, middles ** (_POWER[new] - _POWER[old]))


def smooth(curve: Curve, particles: float) -> Curve:
    """Average each percentile over those that it could be in a sample of so many particles."""
    spread = np.sqrt(PERCENTS * (100 - PERCENTS) / max(particles, _FEWEST_SMOOTHED)) + 1e-3
    kernel = np.exp(-0.5 * ((PERCENTS - PERCENTS[:, None]) / spread[:, None]) ** 2)
    # A harmonic mean, since errors count in percent of the true size.
    return np.maximum.accumulate(kernel.sum(1) / (kernel @ (1 / curve)))


def rounded(size: float) -> float:
    return float(f"{size:.4g}")


def curve_values(curve_mm: Curve, sieves_mm: Iterable[float]) -> dict[str, Any]:
    """Percentiles and percent passing. They come from one curve, so they cannot disagree."""
    values: dict[str, Any] = {f"d{p}_mm": rounded(curve_mm[p]) for p in REPORTED}
    values["passing_pct"] = {
        f"{aperture:g}": round(float(np.interp(aperture, curve_mm, PERCENTS)), 1)
        for aperture in sorted(sieves_mm)
    }
    return values


def rosin_rammler(curve: Curve) -> tuple[float, float]:
    """The size xc and the exponent n of `passing = 1 - exp(-(x / xc) ** n)`, from d10 to d95."""
    percents = PERCENTS[10:96]
    slope, intercept = np.polyfit(np.log(-np.log1p(-percents / 100)), np.log(curve[percents]), 1)
    return float(np.exp(intercept)), 1 / max(float(slope), 1 / _MOST_UNIFORM)
