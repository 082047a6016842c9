"""What a size method saw, as `Measurement.detail`."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge.tasks.size.curve import Curve, curve_of_areas
from edge.tasks.size.options import Basis


@dataclass(frozen=True, eq=False)
class Particles:
    """`labels` numbers the frame's regions. `areas[label]` is in pixels, and 0 for no particle."""

    labels: NDArray[np.int32]
    areas: NDArray[np.int64]

    @property
    def count(self) -> int:
        return int(np.count_nonzero(self.areas))

    @property
    def cover(self) -> float:
        """The share of the frame that particles take up."""
        return float(self.areas.sum() / self.labels.size)

    def curve(self, basis: Basis) -> Curve:
        """In pixels."""
        return curve_of_areas(self.areas[self.areas > 0], basis)
