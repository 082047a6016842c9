"""Arrays on disk, by the hash of what they were made from. Any of them can be lost at any time."""

import os
import shutil
import threading
from contextlib import suppress
from pathlib import Path

import numpy as np

from edge.inference.arrays import Array

MOST_BYTES = 1_000_000_000
# On a device, the records need the room more.
LEAST_FREE_BYTES = 2_000_000_000


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "perch"


class ArrayCache:
    """Drops the least recently used. Threads and processes may share a folder."""

    def __init__(self, folder: Path, most_bytes: int = MOST_BYTES) -> None:
        self._folder = folder
        self._most_bytes = most_bytes
        self._room = 0
        self._lock = threading.Lock()

    def get(self, key: str) -> dict[str, Array] | None:
        path = self._folder / f"{key}.npz"
        # The zip's checksums catch a file that is damaged or half written, in many different ways.
        with suppress(Exception), path.open("rb") as file, np.load(file) as archive:
            arrays = dict(archive)
            os.utime(path)
            return arrays
        return None

    def put(self, key: str, arrays: dict[str, Array]) -> None:
        path = self._folder / f"{key}.npz"
        with suppress(OSError), self._lock:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if shutil.disk_usage(self._folder).free < LEAST_FREE_BYTES:
                return
            np.savez(path, **arrays)  # type: ignore[arg-type]
            self._room -= path.stat().st_size
            if self._room < 0:
                self._room = self._make_room()

    def _make_room(self) -> int:
        """How many bytes may be written before the next look."""
        room = self._most_bytes // 10
        files = [(path.stat(), path) for path in self._folder.glob("*.npz")]
        kept = 0
        for status, path in sorted(files, key=lambda file: -file[0].st_mtime_ns):
            kept += status.st_size
            if kept > self._most_bytes - room:
                path.unlink(missing_ok=True)
        return room
