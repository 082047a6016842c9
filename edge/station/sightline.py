"""One band of a station's camera: its geometry, and its health against its reference."""

from dataclasses import replace

import cv2
import numpy as np

from edge.optics.calibration import stretch, transform
from edge.optics.frame import Frame
from edge.optics.norm import Norm
from edge.optics.reference import Reference, Sighting
from edge.optics.vitals import Vitals, take_vitals, thumbnail, thumbnail_size
from edge.optics.warp import Warp

# With the surroundings as ever, a black belt or a back light with nothing on it is no fault.
_LIT_SURROUNDINGS = Norm(least_highlight=10, most_clipped=0.98)


class Sightline:
    def __init__(self, warp: Warp, has_region: bool, fixed: bool, fill: bool) -> None:
        self._as_set_up = self._warp = warp
        self._has_region = has_region
        self._to_small = stretch(warp.frame_size, thumbnail_size(warp.frame_size))
        region = transform(self._to_small, warp.corners) if has_region else None
        self.reference = Reference(region, fixed, fill)
        self._pose = self.reference.pose

    @property
    def knock_px(self) -> float:
        """How far the region has been moved, to follow a knock."""
        return float(np.linalg.norm(self._warp.corners - self._as_set_up.corners, axis=1).max())

    def look(
        self, frame: Frame, taught: Norm | None, may_be_bare: bool
    ) -> tuple[Frame, str | None]:
        """The region, and its fault. `taught` is the norm of the model's training photos."""
        small = thumbnail(frame)
        sighting = self.reference.sight(small, take_vitals(small))
        if self._has_region:
            self._follow_knock(sighting)
        region = self._warp.apply(frame)
        vitals = take_vitals(thumbnail(region)) if self._has_region else sighting.vitals
        fault = self.reference.fault(sighting, vitals) or self._fault(sighting, vitals, taught)
        if may_be_bare and not fault:
            fault = self.reference.belt.cover_fault(sighting.vitals)
        if may_be_bare and self.reference.is_bare(sighting.vitals, fault):
            fault = None
        elif not (fault or self.reference.follow(sighting, vitals)):
            fault = "moved"
        return replace(region, sound=True), fault

    def recognises(self, frame: Frame) -> bool:
        """Whether a frame of another size shows the same view."""
        size = thumbnail_size(self._warp.frame_size)
        small = cv2.resize(thumbnail(frame), size, interpolation=cv2.INTER_AREA)
        return self.reference.sight(small, take_vitals(small)).match is not None

    def _follow_knock(self, sighting: Sighting) -> None:
        pose = sighting.match.pose if sighting.match and not sighting.moved else self.reference.pose
        if not np.array_equal(pose, self._pose):
            self._pose = pose
            self._warp = self._as_set_up.after(
                np.linalg.inv(self._to_small) @ pose @ self._to_small
            )

    def _untaught_fault(self, sighting: Sighting, region: Vitals) -> str | None:
        # Nothing says that the region is not plain by nature, as a bare belt is.
        whole = None if self.reference.looks else Norm().sight_fault(sighting.vitals)
        usual = self.reference.belt.usual if region.has_detail else None
        return Norm().light_fault(region) or whole or (usual.fault(region) if usual else None)

    def _fault(self, sighting: Sighting, region: Vitals, taught: Norm | None) -> str | None:
        if sighting.intact:
            return (taught or Norm()).light_fault(region) and _LIT_SURROUNDINGS.light_fault(region)
        return taught.fault(region) if taught else self._untaught_fault(sighting, region)
