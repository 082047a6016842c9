"""device.yaml on disk, and beside it the last copy that ran."""

import logging
import stat
from pathlib import Path

from edge.config.device import last_good_path
from edge.config.reader import MAX_BYTES, parse_section
from edge.errors import InputError, PerchError
from edge.files import read_within, write_atomically
from edge.settings import Settings

log = logging.getLogger(__name__)


class SettingsFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._last_good = last_good_path(path)

    def read(self) -> bytes:
        return read_within(self.path, MAX_BYTES)

    def read_last_good(self) -> bytes | None:
        try:
            return read_within(self._last_good, MAX_BYTES)
        except InputError:
            return None

    def parse(self, content: bytes) -> Settings:
        """Raises InputError, with a line for each mistake."""
        if len(content) > MAX_BYTES:
            raise InputError(f"{self.path}: would be over the limit of {MAX_BYTES:,} bytes")
        return parse_section(content, self.path, Settings)

    def read_usable(self) -> tuple[Settings, str | None]:
        """The settings that a daemon would start with, and why they are not the file's own."""
        try:
            return self.parse(self.read()), None
        except InputError as error:
            if (last_good := self.read_last_good()) is None:
                raise
            return self.parse(last_good), str(error)

    def write(self, content: bytes, *, keep_old: bool) -> None:
        """`keep_old` sets a broken file aside, for it may hold somebody's work."""
        try:
            if keep_old and self.path.exists():
                self._write(self.path.with_name(f"{self.path.name}.broken"), self.path.read_bytes())
            self._write(self.path.resolve(), content)
        except OSError as error:
            raise PerchError(
                f"{self.path}: cannot be written ({error.strerror}); "
                "check the disk, and that Perch may write in that folder"
            ) from None

    def keep_as_good(self, content: bytes) -> None:
        """A folder that cannot be written costs only the copy."""
        try:
            if content != self.read_last_good():
                self._write(self._last_good, content)
        except OSError as error:
            log.warning("%s: no last good copy is kept (%s)", self.path, error.strerror)

    def _write(self, target: Path, content: bytes) -> None:
        # The settings can hold passwords, so no copy is more open than the file.
        mode = stat.S_IMODE(self.path.stat().st_mode) if self.path.exists() else 0o600
        write_atomically(target, content, mode=mode)
