"""One camera, on its own thread, shared by its stations."""

import logging
import time
from threading import Lock

from edge.cameras.protocol import CameraError, CameraSettings
from edge.optics.frame import Frames
from edge.worker import Worker

_CLOSE_TIMEOUT_S = 0.2

log = logging.getLogger(__name__)


class Feed:
    def __init__(self, name: str, settings: CameraSettings) -> None:
        self.settings = settings
        self._name = name
        self._camera = settings.build()
        self._is_open = False
        self._worker = Worker(f"camera {name}")
        self._lock = Lock()
        self._grabbed_ns = -1
        self._newest: Frames | CameraError = CameraError("not grabbed yet")

    def frames_since(self, due_ns: int) -> Frames:
        """Frames taken at or after a monotonic time: stations that are due together share them.

        Raises CameraError.
        """
        with self._lock:
            if self._grabbed_ns < due_ns:
                self._grabbed_ns = time.monotonic_ns()
                self._newest = self._grab_or_error()
            if isinstance(self._newest, CameraError):
                raise CameraError(f"camera {self._name}: {self._newest}", self._newest.reason)
            return self._newest

    def close(self) -> None:
        try:
            self._worker.call(self._release, _CLOSE_TIMEOUT_S)
        except Exception as error:
            log.warning("camera %s did not close: %s", self._name, error)
        self._worker.close()

    def _grab_or_error(self) -> Frames | CameraError:
        try:
            return self._worker.call(self._grab, self.settings.timeout)
        except CameraError as error:
            return error
        except Exception as error:
            # A stall, or whatever a vendor's library raises.
            return CameraError(str(error) or repr(error))

    def _grab(self) -> Frames:
        try:
            if not self._is_open:
                self._camera.open()
                self._is_open = True
            return self._camera.grab()
        except Exception:
            # The next grab starts from a new handle.
            self._release()
            raise

    def _release(self) -> None:
        if self._is_open:
            self._is_open = False
            self._camera.close()
