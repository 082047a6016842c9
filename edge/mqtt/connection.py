"""One connection to a broker, driven by the thread that owns it.

paho gets no thread and no second connection. So its callbacks only take notes, no acknowledgement
can overtake its publish, and nothing is queued or sent again behind the owner's back.
"""

import logging
import math
import select
import socket
import ssl
import time
from typing import Any, NamedTuple

from paho.mqtt.client import Client, MQTTMessage, MQTTv5, MQTTv311
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from edge.mqtt.bell import Bell
from edge.mqtt.settings import MqttSettings

_KEEPALIVE_S = 30
# Cloud brokers take little more.
_MAX_KEEPALIVE_S = 900
_CONNECT_TIMEOUT_S = 10
_ACK_TIMEOUT_S = 30
_MAX_IN_FLIGHT = 100
_MAX_INCOMING_BYTES = 256_000

log = logging.getLogger(__name__)


class Message(NamedTuple):
    topic: str
    payload: bytes
    retained: bool


class Ack(NamedTuple):
    """The broker's answer to a publish. `refusal` is its reason, if it did not take it."""

    ticket: int
    topic: str
    refusal: str | None


class Connection:
    """Once the link has failed, `open`, `publish` and `wait` raise OSError. Then make a new one."""

    _USE_3_1_1 = "set mqtt.protocol: 3.1.1"

    def __init__(
        self,
        settings: MqttSettings,
        client_id: str,
        bell: Bell,
        will: tuple[str, str] | None = None,
        *,
        resume: bool = False,
    ) -> None:
        self._settings = settings
        self._resume = resume
        # No pings between heartbeats, so that one setting rations both.
        wanted_s = math.ceil(settings.heartbeat + _KEEPALIVE_S / 10)
        self._keepalive_s = min(max(wanted_s, _KEEPALIVE_S), _MAX_KEEPALIVE_S)
        self._bell = bell
        self._v5 = settings.protocol == "5"
        self._window = _MAX_IN_FLIGHT
        self._in_flight: dict[int, str] = {}
        self._oldest_since = 0.0
        self._news: list[Ack | Message] = []
        self._failure: str | None = None
        self._client = Client(
            CallbackAPIVersion.VERSION2,
            client_id,
            clean_session=None if self._v5 else not resume,
            protocol=MQTTv5 if self._v5 else MQTTv311,
            reconnect_on_failure=False,
        )
        self._client.connect_timeout = _CONNECT_TIMEOUT_S
        self._client.max_inflight_messages = 0
        self._client.on_connect = self._on_connect
        self._client.on_disconnect = self._on_disconnect
        self._client.on_publish = self._on_publish
        self._client.on_subscribe = self._on_subscribe
        self._client.on_message = self._on_message
        if will:
            self._client.will_set(*will, qos=1, retain=settings.retain)
        if settings.username:
            password = settings.password.get_secret_value() if settings.password else None
            self._client.username_pw_set(settings.username, password)

    def open(self) -> None:
        """Block until the broker has accepted the login."""
        if context := self._settings.tls_context():
            self._client.tls_set_context(context)
        host, port = self._settings.host, self._settings.port
        self._client.connect(host, port, self._keepalive_s, **(self._terms() if self._v5 else {}))
        self._socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        deadline = time.monotonic() + _CONNECT_TIMEOUT_S
        while not self._client.is_connected():
            if time.monotonic() > deadline:
                raise TimeoutError(
                    f"the broker did not answer the login; if it has no MQTT 5, {self._USE_3_1_1}"
                )
            if not self._failure and self._client.socket() is None:
                raise ConnectionError(
                    "the broker hung up before the login; check the url's scheme and port, "
                    "mqtt.cert_file and mqtt.protocol"
                )
            self._exchange(deadline - time.monotonic())

    @property
    def has_room(self) -> bool:
        return len(self._in_flight) < self._window

    def subscribe(self, topic: str) -> None:
        if self._v5:
            # Otherwise a message that is retained while we listen would arrive without its flag.
            self._client.subscribe(topic, options=SubscribeOptions(qos=1, retainAsPublished=True))
        else:
            self._client.subscribe(topic, qos=1)

    def unsubscribe(self, topic: str) -> None:
        self._client.unsubscribe(topic)

    def publish(self, topic: str, text: str, *, retain: bool = False) -> int:
        """Send at QoS 1, when there is room. Returns the ticket that its Ack will carry."""
        self._socket()
        if not self._in_flight:
            self._oldest_since = time.monotonic()
        ticket = self._client.publish(topic, text, 1, retain and self._settings.retain).mid
        self._in_flight[ticket] = topic
        return ticket

    def wait(self, timeout_s: float) -> list[Ack | Message]:
        """Sleep until the broker speaks, the bell rings or the time is up. May return early."""
        self._exchange(min(timeout_s, min(self._keepalive_s, _KEEPALIVE_S) / 4))
        if self._in_flight and time.monotonic() - self._oldest_since > _ACK_TIMEOUT_S:
            raise TimeoutError("the broker stopped acknowledging messages")
        news, self._news = self._news, []
        return news

    def disconnect(self) -> None:
        """Part on good terms, so that the broker forgets the last will."""
        self._client.disconnect()

    def close(self) -> None:
        if link := self._client.socket():
            link.close()

    def _terms(self) -> dict[str, Any]:
        """What an MQTT 5 login asks for."""
        properties = Properties(PacketTypes.CONNECT)
        properties.MaximumPacketSize = _MAX_INCOMING_BYTES
        return {"properties": properties}

    def _exchange(self, timeout_s: float) -> None:
        link = self._socket()
        # TLS may hold decrypted bytes that select cannot see.
        buffered = isinstance(link, ssl.SSLSocket) and link.pending() > 0
        writing = [link] if self._client.want_write() else []
        timeout_s = 0 if buffered else max(0, timeout_s)
        readable, _, _ = select.select([link, self._bell], writing, [], timeout_s)
        if self._bell in readable:
            self._bell.clear()
        if buffered or link in readable:
            self._client.loop_read()
        if self._client.want_write():
            self._client.loop_write()
        self._client.loop_misc()

    def _socket(self) -> Any:
        link = self._client.socket()
        if self._failure or link is None:
            raise ConnectionError(self._failure or "the connection was lost")
        return link

    def _on_connect(self, _: Client, __: Any, ___: Any, reason: ReasonCode, offer: Any) -> None:
        if reason.is_failure:
            cure = f"; {self._USE_3_1_1}" if reason == "Unsupported protocol version" else ""
            self._failure = f"the broker refused the connection: {reason}{cure}"
        if offered_s := getattr(offer, "ServerKeepAlive", 0):
            # paho ignores it, and its setter refuses a change once connected.
            self._keepalive_s = self._client._keepalive = offered_s
        self._window = min(_MAX_IN_FLIGHT, getattr(offer, "ReceiveMaximum", _MAX_IN_FLIGHT))

    def _on_disconnect(self, _: Client, __: Any, flags: Any, reason: ReasonCode, ___: Any) -> None:
        if flags.is_disconnect_packet_from_server:
            self._failure = f"the broker ended the connection: {reason}"

    def _on_publish(self, _: Client, __: Any, ticket: int, reason: ReasonCode, ___: Any) -> None:
        if ticket == next(iter(self._in_flight)):
            self._oldest_since = time.monotonic()
        refusal = str(reason) if reason.is_failure else None
        self._news.append(Ack(ticket, self._in_flight.pop(ticket), refusal))

    def _on_subscribe(self, _: Client, __: Any, ___: int, reasons: Any, ____: Any) -> None:
        if reasons[0].is_failure:
            log.warning("The broker refuses a subscription (%s); check its ACL", reasons[0])

    def _on_message(self, _: Client, __: Any, message: MQTTMessage) -> None:
        self._news.append(Message(message.topic, bytes(message.payload), bool(message.retain)))
