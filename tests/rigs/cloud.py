"""A stand-in for AWS IoT: a gate before a real Mosquitto, which imposes AWS's published limits.

It ends TLS, finds the client's policy by the name in its certificate, and reads each MQTT 5 packet.
As AWS does, it drops what passes the rate, and hangs up on any other breach.
"""

import asyncio
import io
import json
import ssl
import threading
import time
from collections import deque
from contextlib import suppress
from fnmatch import fnmatchcase

from tests.rigs.broker import free_port

MAX_PAYLOAD, MAX_LEVELS, MAX_RATE = 128 * 1024, 8, 100
_CONNECT, _PUBLISH, _SUBSCRIBE = 1, 3, 8


class Breach(Exception):
    pass


class CloudGate:
    """Use it in a `with`. `policies` maps a certificate's name to the text of its policy."""

    def __init__(self, broker, tls, policies, arn):
        self.port = free_port()
        self.url = f"mqtts://127.0.0.1:{self.port}"
        self.breaches = []
        self._broker, self._policies, self._arn = broker, policies, arn
        self._tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=tls.ca)
        self._tls.load_cert_chain(tls.server_cert, tls.server_key)
        self._tls.verify_mode = ssl.CERT_REQUIRED
        self._ready, self._stopping = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._run()))
        self._writers, self._tasks = [], []

    def __enter__(self):
        self._thread.start()
        self._ready.wait()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._thread.join()

    async def _run(self):
        async with await asyncio.start_server(self._serve, "127.0.0.1", self.port, ssl=self._tls):
            self._ready.set()
            await asyncio.to_thread(self._stopping.wait)
            for writer in self._writers:
                writer.transport.abort()
            await asyncio.gather(*self._tasks)

    async def _serve(self, from_client, to_client):
        self._tasks.append(asyncio.current_task())
        name = dict(part[0] for part in to_client.get_extra_info("peercert")["subject"])
        rules = _Rules(self._policies[name["commonName"]], self._arn, self.breaches)
        from_broker, to_broker = await asyncio.open_connection("127.0.0.1", self._broker.open_port)
        self._writers += [to_client, to_broker]
        await asyncio.gather(
            self._pump(from_client, to_broker, rules.inbound),
            self._pump(from_broker, to_client, rules.outbound),
        )

    async def _pump(self, reader, writer, allows):
        with suppress(asyncio.IncompleteReadError, OSError):
            try:
                while True:
                    head = await reader.readexactly(2)
                    while head[-1] & 0x80:
                        head += await reader.readexactly(1)
                    body = await reader.readexactly(_number(io.BytesIO(head[1:])))
                    if allows(head[0] >> 4, head[0] & 15, io.BytesIO(body)):
                        writer.write(head + body)
                        await writer.drain()
            except Breach as breach:
                self.breaches.append(str(breach))
        writer.transport.abort()


class _Rules:
    def __init__(self, policy, arn, breaches):
        self._statements = json.loads(policy)["Statement"]
        self._arn, self._breaches = arn, breaches
        self._recent = deque(maxlen=MAX_RATE)

    def inbound(self, kind, flags, body):
        if kind == _CONNECT:
            _text(body)
            _, asks, _, _ = body.read(4)
            _skip_properties(body)
            self._need("Connect", f"client/{_text(body)}")
            if asks & 4:
                _skip_properties(body)
                self._need_to_publish(_text(body), retain=asks & 32)
        elif kind == _SUBSCRIBE:
            body.read(2)
            _skip_properties(body)
            while topic := _text(body):
                self._need("Subscribe", f"topicfilter/{topic}")
                body.read(1)
        elif kind == _PUBLISH:
            self._need_to_publish(_text(body), retain=flags & 1)
            if flags & 4:
                raise Breach("QoS 2")
            body.read(flags & 2)
            _skip_properties(body)
            if len(body.read()) > MAX_PAYLOAD:
                raise Breach("over 128 KB")
            return self._within_rate()
        return True

    def outbound(self, kind, _, body):
        if kind != _PUBLISH:
            return True
        self._need("Receive", f"topic/{_text(body)}")
        return self._within_rate()

    def _need_to_publish(self, topic, retain):
        if topic.count("/") >= MAX_LEVELS:
            raise Breach("over 8 levels")
        self._need("Publish", f"topic/{topic}")
        if retain:
            self._need("RetainPublish", f"topic/{topic}")

    def _need(self, action, resource):
        allowed = (s["Resource"] for s in self._statements if s["Action"] == f"iot:{action}")
        if not any(fnmatchcase(f"{self._arn}:{resource}", p) for arns in allowed for p in arns):
            raise Breach(f"no right to {action} {resource}")

    def _within_rate(self):
        now = time.monotonic()
        if len(self._recent) == MAX_RATE and now - self._recent[0] < 1:
            self._breaches.append("over 100 a second")
            return False
        self._recent.append(now)
        return True


def _number(stream):
    value = shift = 0
    while True:
        (byte,) = stream.read(1)
        value, shift = value | (byte & 0x7F) << shift, shift + 7
        if byte < 0x80:
            return value


def _text(stream):
    return stream.read(int.from_bytes(stream.read(2), "big")).decode()


def _skip_properties(stream):
    stream.read(_number(stream))
