"""The simulated arm behind a loopback port, where the daemon meets it as it would a real one."""

import select
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread

from edge.arm.simulated import SimulatedArm
from edge.config.address import LOOPBACK

_TICK_S = 0.01


@contextmanager
def serving_arm(arm: SimulatedArm) -> Iterator[str]:
    """Gives its address, as `arm.port` takes it."""
    stopping = Event()

    def serve(listener: socket.socket) -> None:
        while not stopping.is_set():
            arm.tick()
            if select.select([listener], [], [], _TICK_S)[0]:
                with suppress(OSError), listener.accept()[0] as connection:
                    _converse(arm, connection, stopping.is_set)

    with socket.create_server((LOOPBACK, 0)) as listener:
        thread = Thread(target=serve, args=(listener,), name="simulated arm")
        thread.start()
        try:
            yield f"tcp://{LOOPBACK}:{listener.getsockname()[1]}"
        finally:
            stopping.set()
            thread.join()


def _converse(arm: SimulatedArm, connection: socket.socket, stopping: Callable[[], bool]) -> None:
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    while not stopping():
        if select.select([connection], [], [], _TICK_S)[0]:
            if not (received := connection.recv(4096)):
                return
            connection.sendall(arm.receive(received))
        connection.sendall(arm.tick())
