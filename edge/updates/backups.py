"""Tells the fleet when there is something new to back up, and lets it fetch that."""

import logging
import time
from collections.abc import Mapping
from contextlib import suppress
from threading import Lock, Thread
from zipfile import BadZipFile

from edge.formats.backups import FILES, INDEX, PICTURES
from edge.formats.model_zip import sha256
from edge.formats.records import Values
from edge.formats.signatures import RefusedError
from edge.host import Host
from edge.updates.extension import Extension, Source
from edge.updates.inventory import Inventory, Reader

_FRESH_S = 2.0
# A status waits this long for a new look. Hashing a new model can take longer.
_STATUS_WAITS_S = 0.1

log = logging.getLogger(__name__)


def extend(host: Host) -> Extension:
    backups = _Backups(host)
    return Extension(
        sources={
            FILES: Source(backups.read_file, shows_photos=False),
            PICTURES: Source(backups.read_picture, shows_photos=True),
        },
        status=backups.status,
    )


class _Backups:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._inventory: Inventory | None = None
        self._looking = Lock()
        self._fresh_until = 0.0

    def status(self) -> Values:
        if time.monotonic() > self._fresh_until and not self._looking.locked():
            looker = Thread(target=self._look_or_log, name="backup", daemon=True)
            looker.start()
            looker.join(_STATUS_WAITS_S)
        return {"backup": self._inventory and self._inventory.digest}

    def read_file(self, name: str) -> bytes:
        if name == INDEX:
            return self._look().index
        return _read((self._inventory or self._look()).files, name)

    def read_picture(self, name: str) -> bytes:
        return _read((self._inventory or self._look()).pictures, name)

    def _look(self) -> Inventory:
        with self._looking:
            self._fresh_until = time.monotonic() + _FRESH_S
            self._inventory = Inventory(self._host, self._inventory)
            return self._inventory

    def _look_or_log(self) -> None:
        try:
            self._look()
        except Exception:
            log.exception("nothing new can be backed up")


def _read(readers: Mapping[str, Reader], digest: str) -> bytes:
    with suppress(KeyError, OSError, BadZipFile):
        if sha256(content := readers[digest]()) == digest:
            return content
    raise RefusedError("changed", "the backup has no such file now; fetch its index again")
