"""What every camera driver provides."""

from typing import Protocol

from edge.config.section import Seconds, Section
from edge.errors import PerchError
from edge.optics.frame import Frames


class CameraError(PerchError):
    """No frame could be had. `reason` goes into the invalid reading."""

    def __init__(self, message: str, reason: str = "no_frame") -> None:
        super().__init__(message)
        self.reason = reason


class Camera(Protocol):
    """Building one opens nothing. All three calls come from the camera's own thread."""

    def open(self) -> None: ...

    def grab(self) -> Frames:
        """Frames taken now, by band or view; a plain camera's is named MAIN. Raises CameraError."""

    def close(self) -> None: ...


class CameraSettings(Section):
    """The keys of every camera. A driver's module subclasses this as `Settings`."""

    driver: str
    timeout: Seconds = 10.0

    def warnings(self) -> list[str]:
        """What `perch check` can tell without touching the camera."""
        return []

    def build(self) -> Camera:
        raise NotImplementedError
