"""One camera, behind a deadline, shared by its stations."""

import time
from threading import Lock

from edge.cameras.protocol import UNREADABLE, CameraError, CameraSettings, Capture, as_camera_error
from edge.optics.frame import Frames
from edge.worker import Worker


class Feed:
    def __init__(self, name: str, settings: CameraSettings) -> None:
        self.settings = settings
        # The end of the last grab that gave no frame. It answers for all that was due by then.
        self.blind_until_ns = -1
        self._name = name
        self._camera = settings.build(name)
        self._worker = Worker(f"camera {name}")
        self._lock = Lock()
        self._grabbed_ns = -1
        self._newest: Capture | CameraError | None = None

    @property
    def problem(self) -> str | None:
        """Why the last grab failed, if it did."""
        newest = self._newest
        return str(newest) if isinstance(newest, CameraError) else None

    @property
    def newest(self) -> Capture | None:
        """The last grab, if it gave frames. Waits for nothing."""
        newest = self._newest
        return newest if isinstance(newest, Capture) else None

    def capture_since(self, due_ns: int) -> Capture:
        """Frames taken at or after a monotonic time: stations that are due together share them.

        Raises CameraError.
        """
        with self._lock:
            if self._newest is None or max(self._grabbed_ns, self.blind_until_ns) < due_ns:
                self._grabbed_ns = time.monotonic_ns()
                self._newest = self._grab_or_error()
                # A folder's next photo may be sound, so it is not passed over.
                if isinstance(self._newest, CameraError) and self._newest.reason != UNREADABLE:
                    self.blind_until_ns = time.monotonic_ns()
            if isinstance(self._newest, CameraError):
                raise CameraError(f"camera {self._name}: {self._newest}", self._newest.reason)
            return self._newest

    def frames_since(self, due_ns: int) -> Frames:
        return self.capture_since(due_ns).frames

    def close(self) -> None:
        self._camera.close()
        self._worker.close()

    def _grab_or_error(self) -> Capture | CameraError:
        try:
            return self._worker.call(self._camera.grab, self.settings.longest_grab_s)
        except Exception as error:
            return as_camera_error(error)
