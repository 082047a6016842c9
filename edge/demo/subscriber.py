"""A consumer that misses nothing: it drops duplicates, and asks again for what the broker lost."""

import json
import math
from collections.abc import Container
from itertools import groupby
from queue import SimpleQueue

from edge.formats.records import Values, to_json
from edge.formats.topics import Topics
from edge.mqtt.connection import Connection, Message
from edge.mqtt.link import Link
from edge.mqtt.settings import MqttSettings

_STOP_TIMEOUT_S = 1.0


class Subscriber:
    """Knows only what comes over MQTT. Each record goes on `news` once, as it arrives."""

    def __init__(self, settings: MqttSettings, topics: Topics) -> None:
        self.arrived: dict[int, Values] = {}
        self.news: SimpleQueue[Values] = SimpleQueue()
        self.duplicates = 0
        self.replayed = 0
        self._settings = settings
        self._topics = topics
        self._asked: set[int] = set()
        self._link: Link | None = None

    def connect(self) -> None:
        if self._link is None:
            self._link = link = Link(self._settings, "subscriber", lambda to: self._serve(to, link))
            link.start()

    def disconnect(self) -> None:
        if self._link is not None:
            self._link.stop(_STOP_TIMEOUT_S)
            self._link = None

    def _serve(self, connection: Connection, link: Link) -> None:
        connection.subscribe(self._topics.records("+"))
        connection.subscribe(self._topics.status)
        while not link.stopping:
            for news in connection.wait(math.inf):
                if not isinstance(news, Message):
                    continue
                if news.topic == self._topics.status:
                    self._ask_for_gaps(connection, json.loads(news.payload))
                else:
                    self._take(json.loads(news.payload))

    def _take(self, record: Values) -> None:
        if record["seq"] in self.arrived:
            self.duplicates += 1
            return
        self.replayed += record["seq"] in self._asked
        self.news.put(record)
        self.arrived[record["seq"]] = record

    def _ask_for_gaps(self, connection: Connection, status: Values) -> None:
        """Each heartbeat says what the broker has acknowledged, so a lost request is repeated."""
        if not status["online"]:
            return
        for first, last in gaps(self.arrived, status["first_seq"], status["sent_seq"]):
            if connection.has_room:
                self._asked.update(range(first, last + 1))
                asked = {"store": status["store"], "from_seq": first, "to_seq": last}
                command = {"id": str(first), "command": "replay", **asked}
                connection.publish(self._topics.commands, to_json(command))


def gaps(arrived: Container[int], first: int, last: int) -> list[tuple[int, int]]:
    """The unbroken runs from `first` to `last` that have not arrived, with both ends included."""
    runs = groupby(range(first, last + 1), lambda seq: seq in arrived)
    missing = (list(run) for is_here, run in runs if not is_here)
    return [(run[0], run[-1]) for run in missing]
