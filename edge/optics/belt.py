"""What a station has seen of its belt and its loads, by which it judges frames with no model."""

from dataclasses import dataclass, field

import numpy as np

from edge.optics.norm import Norm, ground_of
from edge.optics.vitals import Vitals

_FIRST_LOADS = 5


@dataclass(eq=False)
class KnownBelt:
    # The colour of a plain belt, as it showed between the pieces.
    ground: list[float] | None = None
    has_seen_detail: bool = False
    # Of the region's first loads: all there is to go by with no model and nothing fixed.
    usual: Norm | None = None
    _loads: list[Vitals] = field(default_factory=list)

    def cover_fault(self, vitals: Vitals) -> str | None:
        """Behind a cover a camera turns up its gain, and its noise would pass for a bare belt."""
        return "blocked" if self.has_seen_detail and vitals.is_noise else None

    def note_frame(self, vitals: Vitals) -> None:
        self.has_seen_detail |= vitals.has_detail and not vitals.is_noise
        ground, known = ground_of(vitals), self.ground
        # Each change is written to disk.
        if ground and not (known and np.allclose(ground, known, rtol=0.1, atol=2)):
            self.ground = ground

    def note_load(self, region: Vitals) -> None:
        if self.usual is None and region.has_detail:
            self._loads.append(region)
            if len(self._loads) == _FIRST_LOADS:
                norm = Norm.of(self._loads)
                # A thinner load is no cover, and a black belt is not dark.
                self.usual = Norm(most_clipped=norm.most_clipped, most_blur=norm.most_blur)
