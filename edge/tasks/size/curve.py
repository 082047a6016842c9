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


def curve_of_areas(areas: NDArray[Any], basis: Basis) -> Curve:
    """The curve of the diameters of circles with these areas."""
    return _weighted(np.sqrt(np.sort(areas) * (4 / np.pi)), _POWER[basis])


def change_basis(curve: Curve, old: Basis, new: Basis) -> Curve:
    if old == new:
        return curve
    return _weighted((curve[1:] + curve[:-1]) / 2, _POWER[new] - _POWER[old])


def curve_values(curve_mm: Curve, sieves_mm: Iterable[float]) -> dict[str, Any]:
    """Percentiles and percent passing. They come from one curve, so they cannot disagree."""
    values: dict[str, Any] = {f"d{p}_mm": float(f"{curve_mm[p]:.4g}") for p in REPORTED}
    values["passing_pct"] = {
        f"{aperture:g}": round(float(np.interp(aperture, curve_mm, PERCENTS)), 1)
        for aperture in sorted(sieves_mm)
    }
    return values


def _weighted(ascending: NDArray[np.float64], power: int) -> Curve:
    weights = ascending**power
    finer = np.cumsum(weights) - weights / 2
    return np.interp(PERCENTS, 100 * finer / weights.sum(), ascending)
