"""All that real cameras share: fresh frames, warm-up, deadlines and reconnects.

A driver only yields pictures. They are read without pause, so none grows old in a buffer, and
only those that somebody wants are decoded.
"""

import atexit
import logging
import time
from collections.abc import Callable, Generator
from dataclasses import dataclass
from threading import Condition, Event, Thread

from edge.cameras.frozen import FROZEN, Repeats
from edge.cameras.protocol import Camera, CameraError, CameraSettings, Capture, as_camera_error
from edge.config.section import Seconds
from edge.mqtt.backoff import Backoff
from edge.optics.frame import MAIN, Frame, Pixels
from edge.worker import watched

# How long a driver waits for a picture before it yields None, where its library lets it choose.
POLL_S = 0.1

# After new settings, the camera's last user may still be letting go of it.
_FIRST_TRIES = 4
_CLOSE_TIMEOUT_S = 0.2
# Lets the camera's own error arrive before the feed's deadline does.
_MARGIN_S = 0.5
_STALLED = "the stream has stalled"

log = logging.getLogger(__name__)


class BadFrameError(CameraError):
    """One frame is damaged, and the next may be sound."""


@dataclass(frozen=True)
class Picture:
    """`develop` works until the next picture is asked for. Raises BadFrameError.

    It gives None where a decoder needs more of the video first.
    """

    # On the monotonic clock. Where it must be estimated, too early is better than too late.
    taken_ns: int
    develop: Callable[[], Pixels | None]
    # False for a frame of video that is coded as a change to others.
    stands_alone: bool = True


Pictures = Generator[Picture | BadFrameError | None, None, None]


class LiveSettings(CameraSettings):
    warm_up: Seconds = 2.0
    detect_frozen: bool = True

    @property
    def is_live(self) -> bool:
        return True

    @property
    def longest_grab_s(self) -> float:
        return self.warm_up + self.timeout + _MARGIN_S

    def build(self, name: str) -> Camera:
        return LiveCamera(name, self)

    def pictures(self) -> Pictures:
        """Open the camera, yield until closed, and release it. Raises CameraError."""
        raise NotImplementedError


class LiveCamera:
    def __init__(self, name: str, settings: LiveSettings) -> None:
        self._name = name
        self._settings = settings
        self._repeats = Repeats(settings.timeout / 2)
        self._backoff = Backoff()
        self._bad_frames = 0
        self._closing = Event()
        self._thread = Thread(target=self._stay_connected, name=f"stream {name}", daemon=True)
        self._changed = Condition()
        self._wanted_ns: int | None = None
        self._answer: Capture | None = None
        self._problem: CameraError | None = None
        self._tries_left = _FIRST_TRIES

    def grab(self) -> Capture:
        settings = self._settings
        with self._changed:
            is_first = self._thread.ident is None
            if is_first:
                self._thread.start()
            self._wanted_ns, self._answer = time.monotonic_ns(), None
            timeout_s = settings.timeout + is_first * settings.warm_up
            self._changed.wait_for(lambda: self._answer or self._problem, timeout_s)
            answer, self._wanted_ns, self._answer = self._answer, None, None
            if answer is not None:
                return answer
            # Until a frame comes, later grabs fail at once.
            self._problem = self._problem or CameraError(f"no frame within {timeout_s:g} s")
            raise CameraError(str(self._problem), self._problem.reason)

    def close(self) -> None:
        self._closing.set()
        if self._thread.is_alive():
            self._thread.join(_CLOSE_TIMEOUT_S)
        if self._thread.is_alive():
            # A thread that comes back from C++ while the interpreter shuts down aborts it.
            atexit.register(self._thread.join, self._settings.timeout)

    def _stay_connected(self) -> None:
        while not self._closing.is_set():
            try:
                self._connect()
            except Exception as error:
                self._fail(error)
            self._closing.wait(self._backoff.next_s())

    def _connect(self) -> None:
        pictures = self._settings.pictures()
        try:
            self._follow(pictures)
        except CameraError as error:
            # Said now, because closing a camera that has gone can hang.
            self._fail(error)
        finally:
            with watched(self._settings.timeout):
                pictures.close()

    def _follow(self, pictures: Pictures) -> None:
        timeout_s = self._settings.timeout
        warm_at = give_up_at = None
        cause = _STALLED
        while not self._closing.is_set():
            with watched(timeout_s):
                picture = next(pictures)
                now = time.monotonic()
                give_up_at = give_up_at or now + timeout_s
                try:
                    if isinstance(picture, BadFrameError):
                        raise picture
                    if picture is not None:
                        warm_at = warm_at or now + self._settings.warm_up
                        self._take(picture, is_warm=now >= warm_at)
                        give_up_at, cause = now + timeout_s, _STALLED
                except BadFrameError as error:
                    cause = str(error)
                    self._count_bad_frame(cause)
            if now > give_up_at:
                raise CameraError(f"no sound frame within {timeout_s:g} s: {cause}")

    def _take(self, picture: Picture, is_warm: bool) -> None:
        wanted_ns = self._wanted_ns
        is_wanted = is_warm and wanted_ns is not None and picture.taken_ns >= wanted_ns
        is_needed = is_wanted or (is_warm and self._problem is not None)
        can_check = self._settings.detect_frozen and picture.stands_alone
        if not (is_needed or (can_check and self._repeats.is_due())):
            return
        pixels = picture.develop()
        if pixels is None:
            return
        if can_check:
            self._repeats.check(pixels)
        if self._repeats.is_suspect or not is_warm:
            return
        self._backoff.reset()
        with self._changed:
            if self._problem is not None:
                log.info("camera %s gives frames again", self._name)
            self._problem, self._tries_left = None, 0
            if is_wanted and self._wanted_ns == wanted_ns:
                self._answer = Capture({MAIN: Frame(pixels)}, picture.taken_ns)
                self._wanted_ns = None
                self._changed.notify()

    def _fail(self, error: Exception) -> None:
        with self._changed:
            self._tries_left -= 1
            problem = as_camera_error(error)
            if self._tries_left <= 0 or problem.reason == FROZEN:
                self._problem = problem
                self._changed.notify()

    def _count_bad_frame(self, cause: str) -> None:
        self._bad_frames += 1
        if self._bad_frames.bit_count() == 1:
            log.warning("camera %s: %d bad frames so far: %s", self._name, self._bad_frames, cause)
