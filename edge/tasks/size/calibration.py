"""One fitted line a percentile, from the sizes outlined in a photo to the true ones.

The lines are straight on logarithmic axes: errors count in percent, and no size turns negative.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge.inference.model import Model
from edge.tasks.size.curve import PERCENTS, Curve
from edge.tasks.size.reference import Reference

# How far outside the fitted sizes, as a factor, a line is still trusted.
_REACH = 1.5
# Draws the slope towards 1 where the samples hardly differ in size and cannot set it.
_SLOPE_PRIOR = 0.002


def needs_scale(model: Model | None) -> bool:
    """Only lines fitted to sieve results turn pixels into millimetres by themselves."""
    return model is None or model.parameters.get("unit") != "mm"


@dataclass(frozen=True, eq=False)
class Calibration:
    """`lines` has a row a percentile: percent, slope, intercept, least and most log size fitted."""

    lines: NDArray[np.float64]

    @classmethod
    def fit(cls, curves: Sequence[Curve], references: Sequence[Reference]) -> "Calibration":
        rows = []
        for percent in sorted({percent for known in references for percent in known.sizes}):
            seen, true = np.log(
                [
                    (curve[percent], known.sizes[percent])
                    for curve, known in zip(curves, references, strict=True)
                    if percent in known.sizes
                ]
            ).T
            spread = seen - seen.mean()
            slope = max(0, (spread @ true + _SLOPE_PRIOR) / (spread @ spread + _SLOPE_PRIOR))
            rows.append((percent, slope, true.mean() - slope * seen.mean(), seen.min(), seen.max()))
        return cls(np.array(rows))

    def apply(self, curve: Curve) -> Curve:
        percents, slope, intercept, least, most = self.lines.T
        seen = np.log(curve[percents.astype(int)])
        # Past the fitted sizes a steep line would run wild and a flat one would hide the change,
        # so there the correction stays as it is at the end of the line.
        inside = np.clip(seen, least, most)
        correction = slope * inside + intercept - inside
        corrected = curve * np.exp(np.interp(PERCENTS, percents, correction))
        # Lines can cross. The others then give way to the one nearest the median.
        anchor = int(self._middle_line[0])
        corrected[anchor:] = np.maximum.accumulate(corrected[anchor:])
        corrected[anchor::-1] = np.minimum.accumulate(corrected[anchor::-1])
        return corrected

    def covers(self, curve: Curve) -> bool:
        percent, _, _, least, most = self._middle_line
        return bool(np.exp(least) / _REACH <= curve[int(percent)] <= np.exp(most) * _REACH)

    @property
    def _middle_line(self) -> NDArray[np.float64]:
        return self.lines[np.abs(self.lines[:, 0] - 50).argmin()]
