"""Commands from the device itself, over a socket in the data folder that only its owner can use."""

import json
import os
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Thread

from edge.errors import InputError, PerchError
from edge.formats.commands import parse_command, refusal, reply
from edge.formats.records import MAX_RECORD_BYTES, Values, to_json

_SOCKET = "control.sock"
_TIMEOUT_S = 180


class NoDaemonError(PerchError):
    """Nothing listens in that data folder."""


class Control:
    def __init__(self, data_dir: Path, obey: Callable[[Values], Values]) -> None:
        """The caller holds the data folder's lock, so a socket that is there is a dead one."""
        self._obey = obey
        self._path = data_dir / _SOCKET
        self._path.unlink(missing_ok=True)
        self._listener = socket.socket(socket.AF_UNIX)
        with _address(data_dir) as address:
            self._listener.bind(address)
        self._path.chmod(0o600)
        self._listener.listen()
        Thread(target=self._accept, name="control", daemon=True).start()

    def close(self) -> None:
        self._path.unlink(missing_ok=True)
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                connection, _ = self._listener.accept()
                Thread(target=self._answer, args=(connection,), daemon=True).start()

    def _answer(self, connection: socket.socket) -> None:
        connection.settimeout(_TIMEOUT_S)
        with suppress(OSError), connection, connection.makefile("rb") as lines:
            command: Values = {}
            try:
                command = parse_command(lines.readline(2 * MAX_RECORD_BYTES))
                text = reply(command, self._obey(command))
            except PerchError as error:
                text = refusal(command, error)
            connection.sendall(f"{text}\n".encode())


def tell(data_dir: Path, command: Values) -> Values:
    """The running daemon's answer. Raises InputError if it refuses, or NoDaemonError."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(_TIMEOUT_S)
        try:
            with _address(data_dir) as address:
                connection.connect(address)
        except (FileNotFoundError, ConnectionRefusedError):
            raise NoDaemonError(f"{data_dir}: no daemon runs here; start 'perch run'") from None
        connection.sendall(f"{to_json({**command, 'id': 1})}\n".encode())
        with connection.makefile("rb") as lines:
            line = lines.readline()
    if not line:
        raise PerchError("the daemon gave no answer; see its log")
    answer = json.loads(line)
    if not answer["ok"]:
        raise InputError(answer["error"])
    return {key: value for key, value in answer.items() if key not in ("ok", "id")}


@contextmanager
def _address(data_dir: Path) -> Iterator[str]:
    # A socket's path holds only 107 bytes, and a data folder's can be longer.
    folder = os.open(data_dir, os.O_PATH)
    try:
        yield f"/proc/self/fd/{folder}/{_SOCKET}"
    finally:
        os.close(folder)
