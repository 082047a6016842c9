"""One message to the broker and back, on a connection that has other work too."""

import os
import time
from collections.abc import Iterable
from threading import Event

from edge.formats.records import to_json
from edge.mqtt.connection import Ack, Connection, Message

ECHO_TIMEOUT_S = 10.0


class Echo:
    """The connection's owner calls `step` with all its news, until `ended` is set."""

    def __init__(self, topic: str) -> None:
        self.ended = Event()
        self.ack: Ack | None = None
        self.round_trip_s: float | None = None
        self._topic = topic
        # In the form of a reply that nobody waits for.
        self._text = to_json({"ok": True, "id": f"doctor-{os.urandom(4).hex()}"})
        self._ticket: int | None = None
        self._began_at = time.monotonic()

    def step(self, connection: Connection, news: Iterable[Ack | Message]) -> None:
        waited_s = time.monotonic() - self._began_at
        for item in news:
            if isinstance(item, Message) and item.payload == self._text.encode():
                self.round_trip_s = waited_s
            elif isinstance(item, Ack) and item.ticket == self._ticket:
                self.ack = item
        refused = self.ack and self.ack.refusal
        if refused or self.round_trip_s is not None or waited_s > ECHO_TIMEOUT_S:
            connection.unsubscribe(self._topic)
            self.ended.set()
        elif self._ticket is None and connection.has_room:
            connection.subscribe(self._topic)
            self._ticket = connection.publish(self._topic, self._text)
