"""The files of updates: parts on their way in, and the models that are made of them."""

import os
import shutil
import zipfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from edge.errors import InputError
from edge.files import write_atomically
from edge.formats.bundles import split_model
from edge.formats.model_zip import sha256, zipped
from edge.formats.signatures import RefusedError
from edge.formats.updates import UNSWITCHED, Part, Release
from edge.host import Host
from edge.store.room import free_bytes
from edge.updates.ledger import Ledger, Update


class Shelf:
    """A part is a file named by its hash, whose size is how much of it has come."""

    def __init__(self, host: Host, ledger: Ledger) -> None:
        self._host = host
        self._ledger = ledger
        self._parts = ledger.folder / "parts"
        self._models = ledger.folder / "models"

    def need(self, release: Release) -> dict[str, int]:
        """The bytes held of each part that is neither here in full nor in one of our models."""
        known = self._in_models() if release.parts else {}
        missing = (part for part in release.parts if part.sha256 not in known)
        return {part.sha256: held for part in missing if (held := self._held(part)) < part.length}

    def check_room(self, release: Release, need: Mapping[str, int], copies: int) -> None:
        lengths = {part.sha256: part.length for part in release.parts}
        wanted = sum(lengths[digest] - held for digest, held in need.items())
        wanted += copies * sum(lengths.values())
        settings = self._host.settings
        # Photos may fill the disk up to keep_free, and they give way again at the next reading.
        spare = max(0, free_bytes(settings.device.data_dir) - settings.storage.keep_free / 2)
        if wanted > spare:
            raise RefusedError(
                "no_room", f"the update needs {wanted:,} bytes, and the disk can spare {spare:,.0f}"
            )

    def add(self, part: Part, offset: int, data: bytes) -> int:
        """Gives the bytes now held. Raises RefusedError, and then the part starts anew."""
        path = self._parts / part.sha256
        if offset != (held := self._held(part)):
            return held
        if held + len(data) > part.length:
            path.unlink(missing_ok=True)
            raise RefusedError("oversized", f"{part.name} is longer than the signed length")
        self._parts.mkdir(exist_ok=True)
        # What a power cut leaves of an unfinished part must still match the hash. A finished one is
        # synced, because the ledger will say that it has come, and nobody will send it again.
        with path.open("ab") as file:
            file.write(data)
            if held + len(data) == part.length:
                file.flush()
                os.fsync(file.fileno())
        if held + len(data) == part.length:
            self._read_part(part.sha256)
        return held + len(data)

    def read(self, digest: str) -> bytes:
        """Raises RefusedError."""
        if place := self._in_models().get(digest):
            with suppress(OSError, KeyError, zipfile.BadZipFile), zipfile.ZipFile(place[0]) as file:
                if sha256(content := file.read(place[1])) == digest:
                    return content
        return self._read_part(digest)

    def model_path(self, update: Update) -> Path:
        return self._models / f"{update.slot}-{update.ticket}" / f"{update.release.name}.perch"

    def assemble(self, update: Update) -> None:
        """Make the file at `model_path`. Raises RefusedError."""
        path = self.model_path(update)
        content = zipped({part.name: self.read(part.sha256) for part in update.release.parts})
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, content)

    def tidy(self) -> None:
        """Keep the models in use, on trial and just before, and the parts that are still wanted."""
        with self._ledger.lock:
            updates = self._ledger.updates.values()
            open_ = [u for u in updates if u.state in UNSWITCHED or u.is_switching]
            # A download that was broken off resumes with the parts that were sound.
            resumable = [u for u in updates if u.reason in ("damaged", "oversized", "no_room")]
            wanted = {part.sha256 for u in (*open_, *resumable) for part in u.release.parts}
            for path in self._parts.glob("*"):
                if path.name not in wanted:
                    path.unlink()
            models = (*self._kept(), *map(self.model_path, open_))
            kept = {path.resolve().parent for path in models}
            for folder in self._models.glob("*"):
                if folder.resolve() not in kept:
                    shutil.rmtree(folder)

    def _held(self, part: Part) -> int:
        path = self._parts / part.sha256
        return path.stat().st_size if path.exists() else 0

    def _read_part(self, digest: str) -> bytes:
        path = self._parts / digest
        if path.exists() and sha256(content := path.read_bytes()) == digest:
            return content
        path.unlink(missing_ok=True)
        raise RefusedError("damaged", "a part does not match its signed hash; send it again")

    def _kept(self) -> Iterable[Path]:
        in_use = (station.model for station in self._host.settings.stations.values())
        return filter(None, (*in_use, *self._ledger.previous.values()))

    def _in_models(self) -> dict[str, tuple[Path, str]]:
        found: dict[str, tuple[Path, str]] = {}
        for path in self._kept():
            with suppress(OSError, InputError):
                stat = path.stat()
                parts = _parts_of(path, (stat.st_ino, stat.st_mtime_ns, stat.st_size))
                found |= {part.sha256: (path, part.name) for part in parts}
        return found


@lru_cache(maxsize=64)
def _parts_of(path: Path, stamp: tuple[int, ...]) -> tuple[Part, ...]:
    return split_model(path)[0]
