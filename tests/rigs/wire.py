"""A link to the broker that can drop, stall and lose what it carries: a proxy on loopback."""

import random
import socket
import struct
import time
from contextlib import suppress
from threading import Thread

# Linux sends a lost packet again after this long, and doubles it each time.
_RESEND_S = 0.2


class Wire:
    """Use it in a `with`. `loss` is the share of packets that are lost, in either direction."""

    def __init__(self, port, seed=0):
        self.is_up = True
        self.loss = 0.0
        self.connections = self.lost_packets = 0
        self._port = port
        self._chance = random.Random(seed)
        self._open = set()
        self._deaf = set()

    def __enter__(self):
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"mqtt://127.0.0.1:{self._listener.getsockname()[1]}"
        self._threads = [Thread(target=self._accept)]
        self._threads[0].start()
        return self

    def __exit__(self, *_):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._threads[0].join()
        self._listener.close()
        self.drop()
        for thread in self._threads:
            thread.join()

    def drop(self):
        for end in self._open.copy():
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def stall(self, *, only_answers=False):
        """The open connection carries nothing more, and neither end is told."""
        ends = self._open.copy()
        self._deaf |= {end for end in ends if not only_answers or _port_of(end) == self._port}

    def _accept(self):
        with suppress(OSError):
            while True:
                near = self._listener.accept()[0]
                self._threads.append(Thread(target=self._connect, args=(near,)))
                self._threads[-1].start()

    def _connect(self, near):
        with near, socket.socket() as far:
            if not self.is_up or far.connect_ex(("127.0.0.1", self._port)):
                near.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                return
            self.connections += 1
            self._open |= {near, far}
            (back := Thread(target=self._carry, args=(far, near))).start()
            self._carry(near, far)
            back.join()
            self._open -= {near, far}

    def _carry(self, source, sink):
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while packet := source.recv(self._chance.randint(500, 1460) if self.loss else 65536):
                # TCP turns a loss into a wait, and gives up in the end, in mid-message.
                losses = next(n for n in range(99) if self._chance.random() >= self.loss)
                self.lost_packets += losses
                if losses > 2:
                    break
                time.sleep(_RESEND_S * (2**losses - 1))
                if source not in self._deaf:
                    sink.sendall(packet)
        if source not in self._deaf:
            with suppress(OSError):
                sink.shutdown(socket.SHUT_RDWR)


def _port_of(end):
    with suppress(OSError):
        return end.getpeername()[1]
