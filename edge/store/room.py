"""Keeps room on the disk. It works only as part of a commit, so an idle store costs nothing."""

import logging
import os
import shutil
import sqlite3
from contextlib import suppress
from pathlib import Path

from edge.clock import Moment
from edge.store.damage import Damage
from edge.store.database import scalar
from edge.store.photos import Photos
from edge.store.settings import StorageSettings

# The database never grows into this: deleting from it needs room for the write-ahead log.
_LOG_BYTES = 4_000_000
_RESERVE_BYTES = 8_000_000
_LEAST_FREE_BYTES = 24_000_000
_DROPS_A_PASS = 1000
# A broker may have lost what it has just acknowledged, so these last until the disk is full.
_NEWEST_SPARED = 10_000

log = logging.getLogger(__name__)


def free_bytes(folder: Path) -> int:
    return shutil.disk_usage(folder).free


def tend_reserve(data_dir: Path, settings: StorageSettings) -> None:
    """Hold some room in a file, and give it up when something else has filled the disk."""
    reserve, free = data_dir / "reserve", free_bytes(data_dir)
    with suppress(OSError):
        if free < _LOG_BYTES:
            reserve.unlink(missing_ok=True)
        elif free > max(settings.keep_free / 2, _LEAST_FREE_BYTES) and not reserve.exists():
            with reserve.open("wb") as file:
                os.posix_fallocate(file.fileno(), 0, _RESERVE_BYTES)


class Room:
    """Drops what can be spared: photos, then sent records. The caller holds the store's lock."""

    def __init__(
        self,
        data_dir: Path,
        database: sqlite3.Connection,
        photos: Photos,
        damage: Damage,
        settings: StorageSettings,
    ) -> None:
        self._data_dir = data_dir
        self._database = database
        self._photos = photos
        self._damage = damage
        self._settings = settings
        self._page_bytes = scalar(database, "PRAGMA page_size")
        self.is_short = False

    def takes_photo(self, size: int) -> bool:
        """Whether the photo would fit, if need be in place of all the older ones."""
        return size <= min(self._settings.photo_quota, self._photos.size + self._spare_bytes())

    def make(self, now: Moment, photo_bytes: int, sent_seq: int) -> None:
        """Prepare for a commit."""
        try:
            self._damage.despite(lambda: self._drop_spare(now, photo_bytes, sent_seq))
        except sqlite3.Error as error:
            log.warning("Could not make room in %s: %s", self._data_dir, error)
        tend_reserve(self._data_dir, self._settings)
        growth = max(0, free_bytes(self._data_dir) - _LOG_BYTES) // self._page_bytes
        scalar(self._database, f"PRAGMA max_page_count = {min(self._pages() + growth, 2**30)}")

    def _drop_spare(self, now: Moment, photo_bytes: int, sent_seq: int) -> None:
        photos, settings = self._photos, self._settings
        photos.expire(now, settings.keep_photos)
        photos.shrink_to(min(settings.photo_quota - photo_bytes, photos.size + self._spare_bytes()))
        self._note_shortage()
        if self.is_short or self._pages() * self._page_bytes > settings.record_quota:
            self._drop_sent(sent_seq - _NEWEST_SPARED)

    def _drop_sent(self, up_to_seq: int) -> None:
        query = "DELETE FROM records WHERE seq <= min(?, (SELECT min(seq) FROM records) + ? - 1)"
        if self._database.execute(query, (up_to_seq, _DROPS_A_PASS)).rowcount:
            self._database.executescript("PRAGMA incremental_vacuum(2000); PRAGMA wal_checkpoint")

    def _note_shortage(self) -> None:
        was_short, self.is_short = self.is_short, not self._photos.size and self._spare_bytes() < 0
        if self.is_short and not was_short:
            log.warning(
                "%s has less room than storage.keep_free, so no photos are kept", self._data_dir
            )

    def _spare_bytes(self) -> float:
        return free_bytes(self._data_dir) - max(self._settings.keep_free, _LEAST_FREE_BYTES)

    def _pages(self) -> int:
        return scalar(self._database, "PRAGMA page_count")
