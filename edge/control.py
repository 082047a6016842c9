"""Commands from the device itself, over a socket in the data folder that only its owner can use."""

import json
import os
import socket
import struct
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Thread

from edge.errors import InputError, PerchError
from edge.formats.commands import Handler, handle, parse_command, refusal
from edge.formats.records import MAX_RECORD_BYTES, Values, to_json

_SOCKET = "control.sock"
_TIMEOUT_S = 180
_MOST_AT_ONCE = 32


class NoDaemonError(PerchError):
    """Nothing listens in that data folder."""


class Control:
    def __init__(self, data_dir: Path, obey: Handler) -> None:
        """The caller holds the data folder's lock, so a socket that is there is a dead one."""
        self._obey = obey
        # Threads are reused: each new one that measures leaves a kilobyte behind in native code.
        self._answering = ThreadPoolExecutor(_MOST_AT_ONCE, "control")
        self._path = data_dir / _SOCKET
        self._listener = socket.socket(socket.AF_UNIX)
        with _addresses(data_dir) as (in_folder, in_kernel):
            try:
                self._path.unlink(missing_ok=True)
                self._listener.bind(in_folder)
                self._path.chmod(0o600)
            except OSError:
                # A disk that takes nothing is when `perch status` is needed most.
                self._listener.bind(in_kernel)
        self._listener.listen()
        Thread(target=self._accept, name="control", daemon=True).start()

    def close(self) -> None:
        with suppress(OSError):
            self._path.unlink()
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self._answering.shutdown(wait=False)

    def _accept(self) -> None:
        with suppress(OSError, RuntimeError):
            while True:
                connection, _ = self._listener.accept()
                self._answering.submit(self._answer, connection)

    def _answer(self, connection: socket.socket) -> None:
        connection.settimeout(_TIMEOUT_S)
        with suppress(OSError), connection, connection.makefile("rb") as lines:
            try:
                if _user_at(connection) not in (0, os.geteuid()):
                    raise PerchError("only the daemon's user may give commands; use sudo")
                text = handle(parse_command(lines.readline(2 * MAX_RECORD_BYTES)), self._obey)
            except PerchError as error:
                text = refusal({}, error)
            connection.sendall(f"{text}\n".encode())


def tell(data_dir: Path, command: Values) -> Values:
    """The running daemon's answer. Raises InputError if it refuses, or NoDaemonError."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(_TIMEOUT_S)
        if not _connect(connection, data_dir):
            raise NoDaemonError(f"{data_dir}: no daemon runs here; start 'perch run'")
        connection.sendall(f"{to_json({**command, 'id': 1})}\n".encode())
        with connection.makefile("rb") as lines:
            line = lines.readline()
    if not line:
        raise PerchError("the daemon gave no answer; see its log")
    answer = json.loads(line)
    if not answer["ok"]:
        raise InputError(answer["error"])
    return {key: value for key, value in answer.items() if key not in ("ok", "id")}


def _connect(connection: socket.socket, data_dir: Path) -> bool:
    with suppress(FileNotFoundError), _addresses(data_dir) as (in_folder, in_kernel):
        try:
            connection.connect(in_folder)
        except (FileNotFoundError, ConnectionRefusedError):
            # Anybody can take a name in the kernel.
            owners = (0, data_dir.stat().st_uid)
            return not connection.connect_ex(in_kernel) and _user_at(connection) in owners
        return True
    return False


def _user_at(connection: socket.socket) -> int:
    return struct.unpack("iII", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[1]


@contextmanager
def _addresses(data_dir: Path) -> Iterator[tuple[str, str]]:
    # A socket's path holds only 107 bytes, and a data folder's can be longer.
    folder = os.open(data_dir, os.O_PATH)
    try:
        stat = os.fstat(folder)
        yield f"/proc/self/fd/{folder}/{_SOCKET}", f"\0perch-{stat.st_dev}-{stat.st_ino}"
    finally:
        os.close(folder)
