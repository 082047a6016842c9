"""Keeps all transfers of one kind together under a rate, and ends them when the service stops."""

import time
from threading import Event, Lock

from edge.errors import PerchError
from edge.formats.updates import CHUNK_BYTES

BYTES_PER_S = 4e6


class StoppedError(PerchError):
    """The transfer is no longer wanted. It can be resumed."""


class Pace:
    def __init__(self, stopping: Event | None = None) -> None:
        self._stopping = stopping or Event()
        self._lock = Lock()
        self._free_at = 0.0

    def await_turn(self, size: int) -> None:
        """For one chunk out of `size` bytes. Raises StoppedError."""
        with self._lock:
            now = time.monotonic()
            turn = max(now, self._free_at)
            self._free_at = turn + min(size, CHUNK_BYTES) / BYTES_PER_S
        if self._stopping.wait(turn - now):
            raise StoppedError("the service is stopping")
