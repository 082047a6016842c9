"""The demo's own broker, in a child process, so that it can be killed as a real one would be."""

import asyncio
import socket
import subprocess
import sys

from edge.config.address import LOOPBACK
from edge.errors import PerchError

_READY = "ready"


class Broker:
    """Keeps nothing: what it held is gone when it is killed."""

    def __init__(self) -> None:
        # Bound but never listening, this keeps other programs off the port during the outage.
        self._reservation = socket.socket()
        self._reservation.bind((LOOPBACK, 0))
        self._reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._address = f"{LOOPBACK}:{self._reservation.getsockname()[1]}"
        self._process: subprocess.Popen[str] | None = None
        self.url = f"mqtt://{self._address}"

    def start(self) -> None:
        """Returns once it listens. Raises PerchError."""
        self._process = subprocess.Popen(
            [sys.executable, "-m", __name__, self._address],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            # With -m, files in the user's folder would hide modules of the same name.
            cwd="/",
            # Out of the reach of Ctrl-C, after which the count still needs it.
            start_new_session=True,
        )
        assert self._process.stdout is not None
        if self._process.stdout.readline().strip() != _READY:
            cause = self._process.communicate()[1].strip().rpartition("\n")[2]
            self._process = None
            raise PerchError(f"the demo's broker did not start: {cause}")

    def kill(self) -> None:
        if self._process is not None:
            with self._process:
                self._process.kill()
            self._process = None

    def close(self) -> None:
        self.kill()
        self._reservation.close()


async def _serve(address: str) -> None:
    import logging

    from amqtt.broker import Broker as Server

    # Nobody reads our standard error after the start, and a full pipe would block.
    logging.disable()
    login = {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}}
    server = Server({"listeners": {"default": {"type": "tcp", "bind": address}}, "plugins": login})
    await server.start()
    print(_READY, flush=True)
    # The pipe closes however the demo ends, so no broker is left running.
    await asyncio.to_thread(sys.stdin.read)


if __name__ == "__main__":
    asyncio.run(_serve(sys.argv[1]))
