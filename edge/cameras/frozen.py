"""Tells a frozen stream from a still scene: a sensor's noise never repeats itself exactly."""

import time
import zlib
from collections import deque

from edge.cameras.protocol import CameraError
from edge.optics.frame import Pixels

FROZEN = "frozen"

# A driver that has lost its sensor can go round its last few buffers.
_REMEMBERED = 32
_ROW_STEP = 7


class Repeats:
    """It outlasts a reconnect, so that the same old picture does not pass for a new one."""

    def __init__(self, frozen_after_s: float) -> None:
        # The last picture was a repeat. Sound cameras make some, as while a thermal shutter closes.
        self.is_suspect = False
        self._frozen_after_s = frozen_after_s
        self._checksums: deque[int] = deque(maxlen=_REMEMBERED)
        self._repeating_since: float | None = None
        self._next_check = 0.0

    def is_due(self) -> bool:
        return time.monotonic() >= self._next_check

    def check(self, pixels: Pixels) -> None:
        """Raises CameraError once nothing but repeats have come for too long."""
        now, rows = time.monotonic(), pixels[::_ROW_STEP]
        self._next_check = now + self._frozen_after_s / 4
        checksum = zlib.crc32(rows.tobytes())
        # Noise is clipped away in a frame that is all black or white. Image health names those.
        self.is_suspect = checksum in self._checksums and bool((rows != rows[0, 0]).any())
        if not self.is_suspect:
            self._checksums.append(checksum)
            self._repeating_since = None
        elif self._repeating_since is None:
            self._repeating_since = now
        elif now - self._repeating_since >= self._frozen_after_s:
            # The next connection gets its full time, since a first frame is often an old one.
            self._repeating_since = None
            raise CameraError(
                "the same picture keeps coming; for a test pattern, set 'detect_frozen: false'",
                FROZEN,
            )
