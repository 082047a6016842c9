"""Several cameras grabbed together: bands of one scene, or views of one part."""

import time
from functools import partial

from pydantic import Field, field_validator

from edge.cameras.feed import Feed
from edge.cameras.protocol import Camera, CameraError, CameraSettings, Capture
from edge.cameras.registry import AnyCameraSettings
from edge.config.section import Name
from edge.optics.frame import MAIN
from edge.worker import Worker

# Lets a camera's own error arrive before the rig's deadline does.
_MARGIN_S = 1.0


class Settings(CameraSettings):
    cameras: dict[Name, AnyCameraSettings] = Field(min_length=1, max_length=16)

    @field_validator("timeout")
    @classmethod
    def _belongs_to_each_camera(cls, _: float) -> float:
        raise ValueError("a rig waits for its slowest camera; give each its own timeout")

    @property
    def identity(self) -> str:
        members = (f"{band}={camera.identity}" for band, camera in sorted(self.cameras.items()))
        return f"rig {', '.join(members)}"

    @property
    def is_live(self) -> bool:
        return any(camera.is_live for camera in self.cameras.values())

    @property
    def uses_up_photos(self) -> bool:
        return any(camera.uses_up_photos for camera in self.cameras.values())

    @property
    def longest_grab_s(self) -> float:
        return max(camera.longest_grab_s for camera in self.cameras.values()) + _MARGIN_S

    def warnings(self) -> list[str]:
        return [f"{band}: {text}" for band, own in self.cameras.items() for text in own.warnings()]

    def build(self, name: str) -> Camera:
        return Rig(name, self)


class Rig:
    def __init__(self, name: str, settings: Settings) -> None:
        self._timeout_s = settings.longest_grab_s
        self._feeds = {band: Feed(f"{name}.{band}", own) for band, own in settings.cameras.items()}
        self._workers = {band: Worker(f"rig {name}.{band}") for band in self._feeds}

    def grab(self) -> Capture:
        due_ns = time.monotonic_ns()
        grabs = {
            band: self._workers[band].begin(partial(feed.capture_since, due_ns), self._timeout_s)
            for band, feed in self._feeds.items()
        }
        captures, errors = {}, []
        # Waiting for all, even after one has failed, keeps folders of photos in step.
        for band, finish in grabs.items():
            try:
                captures[band] = finish()
            except CameraError as error:
                errors.append(error)
        if errors:
            raise CameraError("; ".join(map(str, errors)), errors[0].reason)
        frames = {
            band if own_name == MAIN else f"{band}-{own_name}": frame
            for band, capture in captures.items()
            for own_name, frame in capture.frames.items()
        }
        times = [capture.taken_ns for capture in captures.values()]
        return Capture(frames, min(times), {"skew_ms": round((max(times) - min(times)) / 1e6, 1)})

    def close(self) -> None:
        for band, feed in self._feeds.items():
            feed.close()
            self._workers[band].close()
