"""One fitted line a percentile, from the sizes outlined in a photo to the true ones.

The lines are straight on logarithmic axes: errors count in percent, and no size turns negative.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from edge.inference.model import Model
from edge.tasks.size.curve import PERCENTS, Curve
from edge.tasks.size.reference import Reference

Array = NDArray[np.float64]

# A sample that is further off than this, in log size, pulls no harder.
_OUTLIER = 0.1
_FEATURE_PRIOR = 0.01
# Past its end a steep line is not followed. It is trusted until that costs this much log size.
_MOST_WITHHELD = 0.11


def needs_scale(model: Model | None) -> bool:
    """Only lines fitted to sieve results turn pixels into millimetres by themselves."""
    return model is None or model.parameters.get("unit") != "mm"


@dataclass(frozen=True, eq=False)
class Seen:
    """A photo's curve in pixels, and the other inputs that the fit chose."""

    curve: Curve
    features: Array = field(default_factory=lambda: np.zeros(0))


@dataclass(frozen=True, eq=False)
class Calibration:
    """`lines` has a row a percentile: percent, slope, intercept, least and most log size fitted,
    then a weight a feature. `bounds` holds the features' least and most values."""

    lines: Array
    bounds: Array = field(default_factory=lambda: np.zeros((2, 0)))

    @classmethod
    def fit(
        cls, seen: Sequence[Seen], references: Sequence[Reference], stiffness: float | None
    ) -> "Calibration":
        """`stiffness` draws each slope towards 1. With None, the lines change nothing."""
        features = np.array([one.features for one in seen])
        curves = np.log([one.curve for one in seen])
        rows = []
        for percent in sorted({percent for known in references for percent in known.sizes}):
            given = [row for row, known in enumerate(references) if percent in known.sizes]
            outlined = curves[given, percent]
            true = np.log([references[row].sizes[percent] for row in given])
            inputs = np.column_stack([outlined, features[given]])
            intercept, (extra, *weights) = _fit_correction(inputs, true - outlined, stiffness)
            rows.append((percent, 1 + extra, intercept, outlined.min(), outlined.max(), *weights))
        return cls(np.array(rows), np.array([features.min(0), features.max(0)]))

    def apply(self, seen: Seen) -> Curve:
        percents, slope, intercept, least, most = self.lines.T[:5]
        # Past the fitted sizes a steep line would run wild and a flat one would hide the change,
        # so there the correction stays as it is at the end of the line.
        inside = np.log(seen.curve[percents.astype(int)]).clip(least, most)
        correction = slope * inside + intercept - inside
        correction += self.lines[:, 5:] @ seen.features.clip(*self.bounds)
        corrected = seen.curve * np.exp(np.interp(PERCENTS, percents, correction))
        # Lines can cross. The others then give way to the one nearest the median.
        anchor = int(self._middle_line[0])
        corrected[anchor:] = np.maximum.accumulate(corrected[anchor:])
        corrected[anchor::-1] = np.minimum.accumulate(corrected[anchor::-1])
        return corrected

    def covers(self, curve: Curve, reach: float) -> bool:
        """`reach` is how far beyond the fitted sizes, as a factor, a line is trusted."""
        percent, slope, _, least, most = self._middle_line[:5]
        if (slope - 1) * np.log(reach) > _MOST_WITHHELD:
            reach = np.exp(_MOST_WITHHELD / (slope - 1))
        return bool(np.exp(least) / reach <= curve[int(percent)] <= np.exp(most) * reach)

    @property
    def _middle_line(self) -> Array:
        return self.lines[np.abs(self.lines[:, 0] - 50).argmin()]


def _fit_correction(inputs: Array, wanted: Array, stiffness: float | None) -> tuple[float, Array]:
    """Ridge regression with Huber's weights: the intercept and the slopes."""
    if stiffness is None:
        return 0.0, np.zeros(inputs.shape[1])
    priors = np.diag([stiffness] + [_FEATURE_PRIOR] * (inputs.shape[1] - 1))
    pull = np.ones(len(wanted))
    for _ in range(4):
        centre = pull @ inputs / pull.sum()
        pulled = (inputs - centre).T * pull
        slopes = np.linalg.solve(pulled @ (inputs - centre) + priors, pulled @ wanted)
        # Coarser outlines never mean finer material.
        slopes[0] = max(slopes[0], -1)
        intercept = pull @ wanted / pull.sum() - centre @ slopes
        pull = _OUTLIER / np.abs(wanted - intercept - inputs @ slopes).clip(_OUTLIER)
    return float(intercept), slopes
