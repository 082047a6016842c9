"""What a size method saw in one frame, in pixels."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge.tasks.size.curve import Curve, basis_weights, smooth, weighted_curve
from edge.tasks.size.options import Basis

Floats = NDArray[np.floating[Any]]
Labels = NDArray[np.signedinteger[Any]]

# A particle with this share of the material is a lump, and says nothing of the rest.
_LUMP = 0.15


@dataclass(frozen=True, eq=False)
class Outlines:
    """A row an outline. Where scales disagree, rival outlines share a particle by `chances`."""

    areas: Floats
    # With what the frame cut off.
    whole_areas: Floats
    centres: Floats
    chances: Floats

    @classmethod
    def joined(cls, parts: list["Outlines"]) -> "Outlines":
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))


@dataclass(frozen=True, eq=False)
class Particles:
    outlines: Outlines
    # Which outlines stand for a particle: no two of them overlap much.
    chosen: Labels
    # Gives a label image of those, at any resolution, with 0 elsewhere.
    paint: Callable[[], Labels]
    # The smallest diameter that the method resolves.
    floor_px: float
    # Shares of the frame. None where the method cannot tell the two apart.
    fines: float | None = None
    belt: float | None = None
    # A reason to call the reading uncertain.
    doubt: str | None = None
    # Unsure weights cannot place the steps that a few large particles make in a curve.
    # So it is smoothed, over this many standard errors of each percentile.
    smoothing: float = 0

    @property
    def count(self) -> int:
        return len(self.chosen)

    @property
    def area(self) -> float:
        return float(self.outlines.areas @ self.outlines.chances)

    def diameters(self, whole: bool = True) -> Floats:
        areas = self.outlines.whole_areas if whole else self.outlines.areas
        return np.sqrt(areas * (4 / np.pi))

    def weights(self, basis: Basis, whole: bool = True) -> Floats:
        """A cut particle has its whole size, but weighs only by the share of it that was seen."""
        return (
            basis_weights(self.diameters(whole), self.outlines.areas, basis) * self.outlines.chances
        )

    def curve(self, basis: Basis, whole: bool = True) -> Curve:
        curve = weighted_curve(self.diameters(whole), self.weights(basis, whole))
        return smooth(curve, self.worth(basis) / self.smoothing**2) if self.smoothing else curve

    def curve_without_lumps(self, basis: Basis, whole: bool) -> Curve | None:
        weights = self.weights(basis, whole)
        rest = weights < _LUMP * weights.sum()
        if not rest[self.chosen].any():
            return None
        return weighted_curve(self.diameters(whole)[rest], weights[rest])

    def worth(self, basis: Basis) -> float:
        """Kish's count: how many particles of equal weight would tell as much."""
        weights = self.weights(basis)
        return float(weights.sum() ** 2 / (weights**2 / self.outlines.chances).sum())


@dataclass(frozen=True, eq=False)
class Sizing:
    """A reading's `Measurement.detail`. A bare belt has no curve."""

    particles: Particles
    curve_mm: Curve | None
    # Width and height. None where the scale is unknown.
    field_mm: tuple[float, float] | None
    # Changes with anything that would shift the sizes, such as the model or the scale.
    gauge: str
    sieves_mm: tuple[float, ...]
