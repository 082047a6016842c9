"""A camera that plays the photos of a folder, in the order of their names."""

import time
from collections import deque
from pathlib import Path

from edge.cameras.protocol import UNREADABLE, Camera, CameraError, CameraSettings, Capture
from edge.config.section import LocalPath
from edge.errors import InputError
from edge.optics.frame import MAIN
from edge.optics.photos import list_photos, read_photo


class Settings(CameraSettings):
    path: LocalPath
    loop: bool = False

    @property
    def identity(self) -> str:
        return f"folder {self.path.resolve()}"

    @property
    def uses_up_photos(self) -> bool:
        return not self.loop

    def warnings(self) -> list[str]:
        return [] if self.path.exists() else [f"{self.path} is not there"]

    def build(self, name: str) -> Camera:
        return FolderCamera(self.path, self.loop)


class FolderCamera:
    def __init__(self, folder: Path, loop: bool) -> None:
        self._folder = folder
        self._loop = loop
        self._waiting: deque[Path] = deque()
        self._played: set[Path] = set()
        # With their stamps at that time. One that was still being copied gets another turn.
        self._unreadable: dict[Path, tuple[int, int] | None] = {}

    def close(self) -> None:
        """There is nothing to release."""

    def grab(self) -> Capture:
        taken_ns = time.monotonic_ns()
        if not self._waiting:
            self._look_for_photos()
        photo = self._waiting.popleft()
        stamp = _stamp(photo)
        try:
            return Capture({MAIN: read_photo(photo)}, taken_ns)
        except InputError as error:
            self._unreadable[photo] = stamp
            raise CameraError(str(error), UNREADABLE) from None

    def _look_for_photos(self) -> None:
        try:
            photos = list_photos(self._folder)
        except InputError as error:
            raise CameraError(str(error)) from None
        for photo in [photo for photo, old in self._unreadable.items() if _stamp(photo) != old]:
            del self._unreadable[photo]
            self._played.discard(photo)
        self._waiting.extend(photo for photo in photos if self._loop or photo not in self._played)
        self._played = set(photos)
        if not self._waiting:
            raise CameraError(f"{self._folder}: no new photo; 'loop: true' plays them again")


def _stamp(photo: Path) -> tuple[int, int] | None:
    try:
        stat = photo.stat()
    except OSError:
        return None
    # Some programs give a copy its full size before they fill it.
    return stat.st_size, stat.st_ctime_ns
