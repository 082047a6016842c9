"""Answers `fetch`: a source's file piece by piece, within the consent and the ration for photos."""

import base64
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from threading import Lock

from pydantic import BaseModel, ValidationError

from edge import clock
from edge.config.fleet import FleetSettings
from edge.config.section import unknown
from edge.files import write_atomically
from edge.formats.model_zip import sha256
from edge.formats.orders import Fetch, Piece
from edge.formats.records import Values
from edge.formats.signatures import RefusedError, parse
from edge.formats.updates import CHUNK_BYTES
from edge.host import Host
from edge.updates.extension import Source

_MOST_OPEN = 4


class _Spent(BaseModel):
    day: int = 0
    size: int = 0


def check_consent(host: Host) -> FleetSettings:
    """The settings that let photos leave the device. Raises RefusedError."""
    if (fleet := host.settings.fleet) and fleet.upload_photos:
        return fleet
    raise RefusedError(
        "no_consent", "photos may not leave this device; set fleet.upload_photos on it"
    )


class Serving:
    def __init__(self, host: Host, sources: Mapping[str, Source], folder: Path) -> None:
        self._host = host
        self._sources = sources
        self._ration_file = folder / "ration.json"
        self._lock = Lock()
        # Held between pieces, as a source may make its file anew at each read.
        self._open: dict[tuple[str, str, str | None], bytes] = {}

    def fetch(self, command: Values) -> Values:
        """Raises PerchError."""
        asked = parse(Fetch, {key: value for key, value in command.items() if key != "command"})
        if (source := self._sources.get(asked.source)) is None:
            raise RefusedError("malformed", unknown("source", asked.source, self._sources))
        fleet = check_consent(self._host) if source.shows_photos else None
        with self._lock:
            content = self._open.pop((asked.source, asked.name, asked.sha256), None)
            digest = asked.sha256
            if content is None or digest is None:
                content = source.read(asked.name)
                digest = sha256(content)
            offset = min(asked.offset, len(content)) if digest == asked.sha256 else 0
            data = content[offset : offset + CHUNK_BYTES]
            if fleet:
                self._spend(len(data), len(content) - offset, fleet.photos_per_day)
            if offset + len(data) < len(content):
                self._open[asked.source, asked.name, digest] = content
            if len(self._open) > _MOST_OPEN:
                del self._open[next(iter(self._open))]
        text = base64.b64encode(data).decode()
        return Piece(length=len(content), sha256=digest, offset=offset, data=text).model_dump()

    def _spend(self, size: int, rest: int, ration: float) -> None:
        """A file is begun only if all the `rest` of it fits."""
        spent = _Spent(day=int(clock.now().unix_s // 86400))
        with suppress(OSError, ValidationError):
            saved = _Spent.model_validate_json(self._ration_file.read_bytes())
            spent = saved if saved.day == spent.day else spent
        if spent.size + rest > ration:
            raise RefusedError(
                "rationed", "today's fleet.photos_per_day is used up; ask again tomorrow"
            )
        spent.size += size
        write_atomically(self._ration_file, spent.model_dump_json().encode())
