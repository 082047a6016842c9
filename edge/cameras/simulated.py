"""A camera that looks at a simulated scene, whose time starts at the first frame."""

import time
from collections.abc import Mapping
from importlib import import_module
from typing import Literal

from pydantic import Field

from edge.cameras.protocol import Camera, CameraSettings
from edge.optics.frame import MAIN, Frame, Frames
from edge.simulation.scene import Film


class Settings(CameraSettings):
    scene: Literal["hall", "belt"] = "hall"
    seed: int = Field(default=0, ge=0)
    # Simulated seconds in a real one.
    speed: float = Field(default=1, ge=0, le=10_000_000)

    def build(self) -> Camera:
        film = import_module(f"edge.simulation.{self.scene}").film(self.seed)
        return SimulatedCamera(film, self.speed)


class SimulatedCamera:
    def __init__(self, film: Film, speed: float) -> None:
        self._film = film
        self._speed = speed
        self._started: float | None = None

    def open(self) -> None:
        """There is nothing to acquire, and the scene's time outlasts a reopening."""

    def close(self) -> None:
        """There is nothing to release."""

    def grab(self) -> Frames:
        now = time.monotonic()
        if self._started is None:
            self._started = now
        shot = self._film.shoot((now - self._started) * self._speed)
        bands = shot if isinstance(shot, Mapping) else {MAIN: shot}
        return {band: Frame(pixels, self._film.mm_per_px) for band, pixels in bands.items()}
