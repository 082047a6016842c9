"""The arm's line protocol, as docs/arm.md describes it."""

import os
import zlib
from dataclasses import dataclass

MAX_LINE_BYTES = 200


def token() -> str:
    return os.urandom(6).hex()


def encode(*words: object) -> bytes:
    body = " ".join(map(str, words)).encode("ascii")
    # The first line feed ends whatever noise came before.
    return b"\n%s*%08X\n" % (body, zlib.crc32(body))


class Decoder:
    """From bytes in any pieces to the words of each whole line. A damaged line is dropped."""

    def __init__(self) -> None:
        self._rest = b""

    def feed(self, received: bytes) -> list[list[str]]:
        *lines, rest = (self._rest + received).split(b"\n")
        # One byte more keeps a line that is too long from ever passing.
        self._rest = rest[: MAX_LINE_BYTES + 1]
        parts = (line.strip().rpartition(b"*") for line in lines if len(line) <= MAX_LINE_BYTES)
        return [
            [word.decode("ascii", "replace") for word in body.split()]
            for body, _, checksum in parts
            if body.strip() and checksum.upper() == b"%08X" % zlib.crc32(body)
        ]


@dataclass(frozen=True)
class ArmState:
    """The answer to ASK."""

    # New at each start of the arm's controller.
    boot: str
    # Good for one command, until the next ASK.
    ticket: str
    # Of the last command that the arm took.
    last_id: str
    # busy, done, missed, or the name of a fault.
    result: str
    holding: bool

    @property
    def fault(self) -> str | None:
        return None if self.result in ("busy", "done", "missed") else self.result
