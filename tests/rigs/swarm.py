"""Thousands of minimal devices on one connection, which answer `replay`."""

import json
import socket
import threading
import time
from contextlib import suppress
from itertools import cycle

from tests.rigs.broker import Subscriber
from tests.rigs.fleet import message, record, status

# MQTT 3.1.1, a clean session, no keep-alive and no client id.
_CONNECT = b"\x10\x0c\x00\x04MQTT\x04\x02\x00\x00\x00\x00"


class Swarm:
    """Use it in a `with`. It packs messages itself, so that it costs a benchmark next to nothing.

    `asked` has the time and the command of each replay.
    """

    def __init__(self, broker, devices):
        self.names = [{"device": f"unit-{n}", "site": f"site-{n % 50}"} for n in range(devices)]
        self.asked = []
        self._port = broker.open_port
        self._commands = Subscriber(broker, "perch/+/+/commands")
        self._tickets = cycle(range(1, 2**16))
        self._sending = threading.Lock()
        self._closing = threading.Event()

    def __enter__(self):
        self._commands.__enter__()
        self._socket = socket.create_connection(("127.0.0.1", self._port))
        self._socket.sendall(_CONNECT)
        self._threads = [threading.Thread(target=job) for job in (self._discard, self._answer)]
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        for thread in self._threads:
            thread.join()
        self._socket.close()
        self._commands.__exit__()

    def readings(self, seq):
        """A packet from each device."""
        return [self.pack(*message(record(seq, **names))) for names in self.names]

    def statuses(self, sent_seq):
        return [self.pack(*message(status(sent_seq, **n), retained=True)) for n in self.names]

    def send(self, packets):
        with self._sending:
            self._socket.sendall(b"".join(packets))

    def pack(self, topic, payload, retain=False):
        ticket = next(self._tickets).to_bytes(2, "big")
        body = len(topic.encode()).to_bytes(2, "big") + topic.encode() + ticket + payload
        header, length = bytearray([0x32 | retain]), len(body)
        while length > 127:
            header.append(length & 127 | 128)
            length >>= 7
        return bytes([*header, length]) + body

    def _discard(self):
        with suppress(OSError):
            while self._socket.recv(65536):
                pass

    def _answer(self):
        while not self._closing.wait(0.01):
            for heard in self._commands.messages[len(self.asked) :]:
                _, site, device, _ = heard.topic.split("/")
                command = json.loads(heard.payload)
                self.asked.append((time.monotonic(), command))
                wanted = range(command["from_seq"], command["to_seq"] + 1)
                again = [message(record(seq, site=site, device=device)) for seq in wanted]
                reply = json.dumps({"id": command["id"], "ok": True}).encode()
                answers = [(f"perch/{site}/{device}/replies", reply), *again]
                with suppress(OSError):
                    self.send([self.pack(*answer) for answer in answers])
