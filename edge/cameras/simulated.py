"""A camera that looks at a simulated scene, whose time starts at the first frame."""

import time
from collections.abc import Mapping
from importlib import import_module
from typing import Literal

from pydantic import Field

from edge.cameras.protocol import Camera, CameraSettings, Capture
from edge.optics.frame import MAIN, Frame
from edge.simulation.scene import Film


class Settings(CameraSettings):
    scene: Literal["hall", "belt", "panels", "parts"] = "hall"
    seed: int = Field(default=0, ge=0)
    # Simulated seconds in a real one.
    speed: float = Field(default=1, ge=0, le=10_000_000)

    @property
    def identity(self) -> str:
        return f"simulated {self.scene}"

    def build(self, name: str) -> Camera:
        film = import_module(f"edge.simulation.{self.scene}").film(self.seed)
        return SimulatedCamera(film, self.speed)


class SimulatedCamera:
    def __init__(self, film: Film, speed: float) -> None:
        self._film = film
        self._speed = speed
        self._started_ns: int | None = None

    def close(self) -> None:
        """There is nothing to release."""

    def grab(self) -> Capture:
        now_ns = time.monotonic_ns()
        if self._started_ns is None:
            self._started_ns = now_ns
        shot = self._film.shoot((now_ns - self._started_ns) / 1e9 * self._speed)
        bands = shot if isinstance(shot, Mapping) else {MAIN: shot}
        frames = {band: Frame(pixels, self._film.mm_per_px) for band, pixels in bands.items()}
        return Capture(frames, now_ns)
