"""Pulls a file from a device, piece by piece."""

import base64
from collections.abc import Iterator

from edge.errors import PerchError
from edge.fleet.collector.courier import NoAnswerError
from edge.fleet.context import Fleet
from edge.fleet.orders import order
from edge.fleet.unit import Unit
from edge.formats.model_zip import MAX_MODEL_MB, sha256
from edge.formats.orders import FETCH, Fetch, Piece
from edge.formats.signatures import RefusedError, parse

_ATTEMPTS = 3


class Download:
    """It keeps what has come, so that after an error `pieces` goes on where it was."""

    def __init__(
        self, unit: Unit, source: str, name: str, most_bytes: int = MAX_MODEL_MB * 10**6
    ) -> None:
        self.content = bytearray()
        self._unit = unit
        self._asked = Fetch(source=source, name=name)
        self._most_bytes = most_bytes

    def pieces(self, fleet: Fleet, timeout: float = 30) -> Iterator[int]:
        """Yield the bytes left after each piece. Raises RefusedError, NoAnswerError, PerchError."""
        restarts, left = 0, 1
        while left:
            piece = parse(Piece, order(fleet, self._unit, FETCH, self._asked.model_dump(), timeout))
            if piece.offset == 0 and self.content:
                restarts += 1
                self.content.clear()
            if piece.length > self._most_bytes:
                raise self._failed(f"is over the limit of {self._most_bytes:,} bytes")
            try:
                data = base64.b64decode(piece.data, validate=True)
            except ValueError:
                raise self._failed("came damaged") from None
            left = piece.length - piece.offset - len(data)
            if piece.offset != len(self.content) or left < 0 or (left and not data):
                raise self._failed("came damaged")
            if restarts > _ATTEMPTS:
                raise self._failed("keeps changing")
            self.content += data
            if not left and sha256(bytes(self.content)) != piece.sha256:
                raise self._failed("came damaged")
            resume = {"offset": len(self.content), "sha256": piece.sha256}
            self._asked = self._asked.model_copy(update=resume)
            yield left

    def _failed(self, problem: str) -> PerchError:
        self.content.clear()
        self._asked = Fetch(source=self._asked.source, name=self._asked.name)
        return PerchError(f"{self._unit}: {self._asked.source} '{self._asked.name}' {problem}")


def fetch(
    fleet: Fleet,
    unit: Unit,
    source: str,
    name: str,
    most_bytes: int = MAX_MODEL_MB * 10**6,
    timeout: float = 30,
) -> bytes:
    """The whole file. It outlasts a lost reply and a restart. Raises as `Download.pieces` does."""
    download, failures = Download(unit, source, name, most_bytes), 0
    while True:
        try:
            for _ in download.pieces(fleet, timeout):
                failures = 0
            return bytes(download.content)
        except (NoAnswerError, RefusedError) as error:
            failures += 1
            # A device that has just restarted has forgotten its challenge.
            passing = isinstance(error, NoAnswerError) or error.reason == "replayed"
            if not (passing and download.content) or failures == _ATTEMPTS:
                raise
