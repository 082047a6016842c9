"""A camera that looks at a simulated scene, whose time starts at the first frame."""

import time
from typing import Literal

from pydantic import Field

from edge.cameras.protocol import Camera, CameraSettings
from edge.optics.frame import Frame
from edge.simulation.belt import MM_PER_PX, Belt
from edge.simulation.hall import Hall


class Settings(CameraSettings):
    scene: Literal["hall", "belt"] = "hall"
    seed: int = Field(default=0, ge=0)
    # Simulated seconds in a real one.
    speed: float = Field(default=1, ge=0, le=10_000_000)

    def build(self) -> Camera:
        if self.scene == "belt":
            return SimulatedCamera(Belt(self.seed), self.speed, MM_PER_PX)
        return SimulatedCamera(Hall(self.seed), self.speed, None)


class SimulatedCamera:
    def __init__(self, scene: Hall | Belt, speed: float, mm_per_px: float | None) -> None:
        self._scene = scene
        self._speed = speed
        self._mm_per_px = mm_per_px
        self._started: float | None = None

    def open(self) -> None:
        """There is nothing to acquire, and the scene's time outlasts a reopening."""

    def close(self) -> None:
        """There is nothing to release."""

    def grab(self) -> Frame:
        now = time.monotonic()
        if self._started is None:
            self._started = now
        shot = self._scene.shoot((now - self._started) * self._speed)
        return Frame(shot.pixels, self._mm_per_px)
