"""A connection that only receives, and does so in bulk.

paho logs in and subscribes. It is not used to read: it makes five system calls for each message,
which would cost a collector more than storing the record does.
"""

import select
import ssl
import time
from typing import Any

from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from edge.mqtt.connection import Connection, Message

# A longer packet is cut off here, so its payload is still too long for anyone to take.
_MAX_PACKET_BYTES = 140_000
_READ_BYTES = 2_000_000
_SESSION_S = 7 * 86400
_MOST_UNACKNOWLEDGED = 65_535
_PING_EVERY_S = 10
_SILENCE_S = 30
_PUBACK, _PINGREQ = b"\x40\x02", b"\xc0\x00"


class Listener(Connection):
    """After `open`, use only `listen`, `read` and `acknowledge`. They raise OSError.

    With `resume`, the broker keeps the session, and sends again what was not acknowledged.
    """

    _USE_3_1_1 = "add --protocol 3.1.1"

    def listen(self, topic: str) -> None:
        """Subscribe. Only a message from before the subscription counts as retained."""
        self.subscribed = False
        self._topic = topic
        self._unread = b""
        self._skipping = 0
        self._acks: list[bytes] = []
        self._pinged_at = self._heard_at = time.monotonic()
        self._client.subscribe(topic, qos=1)

    def read(self, timeout_s: float) -> list[Message]:
        """All that has come, once something has, the bell rings or the time is up."""
        link = self._socket()
        if not (isinstance(link, ssl.SSLSocket) and link.pending()):
            select.select([link, self._bell], [], [], min(max(0, timeout_s), 1))
            self._bell.clear()
        messages = self._unpack(self._receive(link))
        if not self._v5:
            # The broker would wait after 20 messages, and drop what comes meanwhile.
            self.acknowledge()
        now = time.monotonic()
        if now - self._heard_at > _SILENCE_S:
            raise TimeoutError("the broker has gone silent")
        if now - self._pinged_at > min(_PING_EVERY_S, self._keepalive_s / 2):
            self._pinged_at = now
            self._send(_PINGREQ)
        return messages

    def acknowledge(self, all_but: int = 0) -> None:
        """The broker may forget what was read, except so many of the newest messages."""
        if (count := len(self._acks) - all_but) > 0:
            self._send(_PUBACK + _PUBACK.join(self._acks[:count]))
            del self._acks[:count]

    def _terms(self) -> dict[str, Any]:
        properties = Properties(PacketTypes.CONNECT)
        # Mosquitto would otherwise send 20, queue 1,000 and drop the rest, retained ones too.
        properties.ReceiveMaximum = _MOST_UNACKNOWLEDGED
        properties.SessionExpiryInterval = _SESSION_S if self._resume else 0
        return {"properties": properties, "clean_start": not self._resume}

    def _send(self, packets: bytes) -> None:
        link = self._socket()
        link.settimeout(_SILENCE_S)
        link.sendall(packets)
        link.setblocking(False)

    def _receive(self, link: Any) -> bytes:
        pieces, size = [self._unread], 0
        while size < _READ_BYTES:
            try:
                piece = link.recv(256_000)
            except (BlockingIOError, ssl.SSLWantReadError):
                break
            if not piece and not size:
                raise ConnectionError("the connection was lost")
            if not piece:
                break
            self._heard_at = time.monotonic()
            size += len(piece)
            pieces.append(piece[self._skipping :])
            self._skipping = max(0, self._skipping - len(piece))
        return b"".join(pieces)

    def _unpack(self, data: bytes) -> list[Message]:
        messages, at = [], 0
        while True:
            try:
                length, start = _number(data, at + 1)
            except IndexError:
                break
            end = start + min(length, _MAX_PACKET_BYTES)
            if end > len(data):
                break
            kind = data[at] >> 4
            if kind == PacketTypes.PUBLISH:
                messages.append(self._message(data, data[at], start, end))
            elif kind == PacketTypes.SUBACK:
                self._take_suback(data[end - 1])
            elif kind == PacketTypes.DISCONNECT:
                code = data[start] if length else 0
                self._failure = f"the broker ended the connection with the code {code}"
            at = start + length
        self._skipping += max(0, at - len(data))
        self._unread = data[at:]
        return messages

    def _message(self, data: bytes, flags: int, start: int, end: int) -> Message:
        at = start + 2 + (data[start] << 8 | data[start + 1])
        topic = data[start + 2 : at].decode(errors="replace")
        if flags & 6:
            self._acks.append(data[at : at + 2])
            at += 2
        if self._v5:
            properties_length, at = _number(data, at)
            at += properties_length
        return Message(topic, data[at:end], bool(flags & 1))

    def _take_suback(self, code: int) -> None:
        if code >= 0x80:
            # A shared subscription's group is a secret.
            topic = self._topic[self._topic.rfind("perch/+") :]
            raise ConnectionError(f"the broker refuses a subscription to {topic}; check its ACL")
        self.subscribed = True


def _number(data: bytes, at: int) -> tuple[int, int]:
    """MQTT's integer of variable length, and where it ends."""
    number = shift = 0
    while (byte := data[at]) & 0x80:
        number |= (byte & 0x7F) << shift
        shift += 7
        at += 1
    return number | byte << shift, at + 1
