"""Keeps each station's newest reading on its `latest` topic."""

import math
import time
from collections.abc import Callable

from edge.formats.records import Values, to_json
from edge.formats.topics import Topics
from edge.mqtt.connection import Connection
from edge.mqtt.settings import MqttSettings
from edge.store.store import Store


class Latest:
    """Starts afresh with each connection, because the broker may have lost what it retained."""

    def __init__(
        self,
        settings: MqttSettings,
        store: Store,
        topics: Topics,
        valid_for_s: Callable[[str], float],
    ) -> None:
        self._settings = settings
        self._store = store
        self._topics = topics
        self._valid_for_s = valid_for_s
        self._published: dict[str, Values] = {}
        self._allowed_at: dict[str, float] = {}

    def due_at(self) -> float:
        return min(map(self._due_at, self._waiting()), default=math.inf)

    def settled_seq(self) -> float:
        """No reading up to this seq still waits."""
        waiting = (self._published.get(station, {}).get("seq", 0) for station in self._waiting())
        return min(waiting, default=math.inf)

    def publish_next(self, connection: Connection) -> None:
        waiting = self._waiting()
        station = min(waiting, key=self._due_at)
        self._published[station] = waiting[station]
        try:
            reading = {**waiting[station], "valid_for_s": self._valid_for_s(station)}
        except KeyError:
            # The station has left the settings since its last reading.
            return
        connection.publish(self._topics.latest(station), to_json(reading), retain=True)
        # Half of a low rate is left for the records.
        rate = self._settings.max_rate or math.inf
        self._allowed_at[station] = time.monotonic() + max(1, 2 * len(self._published) / rate)

    def _due_at(self, station: str) -> float:
        return self._allowed_at.get(station, 0)

    def _waiting(self) -> dict[str, Values]:
        readings = self._store.latest() if self._settings.latest else {}
        # Not by `seq`, which a store in memory counts from 1 again.
        return {
            station: reading
            for station, reading in readings.items()
            if reading is not self._published.get(station)
        }
