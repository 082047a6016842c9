"""What every camera driver provides."""

from dataclasses import dataclass, field
from typing import Protocol

from edge.config.section import Seconds, Section
from edge.errors import PerchError
from edge.formats.records import Values
from edge.optics.frame import Frames

NO_FRAME = "no_frame"
UNREADABLE = "unreadable"


class CameraError(PerchError):
    """No frame could be had. `reason` goes into the invalid reading."""

    def __init__(self, message: str, reason: str = NO_FRAME) -> None:
        super().__init__(message)
        self.reason = reason


def as_camera_error(error: Exception) -> CameraError:
    """Whatever a vendor's library raises, without the traceback that would hold its buffers."""
    reason = error.reason if isinstance(error, CameraError) else NO_FRAME
    return CameraError(str(error) or repr(error), reason)


@dataclass(frozen=True, eq=False)
class Capture:
    """Frames by band or view; a plain camera's is named MAIN. `values` join the reading's."""

    frames: Frames
    # On the monotonic clock.
    taken_ns: int
    values: Values = field(default_factory=dict)


@dataclass(frozen=True)
class Attached:
    """A camera that a driver's `attached(interface)` found, with its keys for device.yaml."""

    keys: Values
    description: str


class Camera(Protocol):
    """Building one opens nothing: its first grab does."""

    def grab(self) -> Capture:
        """Frames taken after this call began. Raises CameraError."""

    def close(self) -> None:
        """Returns within 0.2 s, even while a grab is under way."""


class CameraSettings(Section):
    """The keys of every camera. A driver's module subclasses this as `Settings`."""

    driver: str
    timeout: Seconds = 10.0

    @property
    def identity(self) -> str:
        """Which physical camera this is, whatever its exposure and name. Holds no password."""
        return self.driver

    @property
    def is_live(self) -> bool:
        """Whether it is a device, which can fail while nobody asks it for a frame."""
        return False

    @property
    def uses_up_photos(self) -> bool:
        """Whether an extra grab takes a photo that no reading would then get."""
        return False

    @property
    def longest_grab_s(self) -> float:
        return self.timeout

    def warnings(self) -> list[str]:
        """What `perch check` can tell without touching the camera."""
        return []

    def build(self, name: str) -> Camera:
        raise NotImplementedError
