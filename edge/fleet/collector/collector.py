"""Wires the collector's parts together."""

import secrets
from functools import partial
from threading import Event

from edge.fleet.collector.chasing import Chaser
from edge.fleet.collector.hooks import Hooks
from edge.fleet.collector.intake import Intake
from edge.fleet.collector.statuses import store_statuses
from edge.fleet.collector.storing import store_records
from edge.fleet.context import Fleet
from edge.fleet.database import fleet_id, is_sqlite
from edge.formats.topics import Topics
from edge.mqtt.settings import MqttSettings

_EVERY = Topics("+", "+")
_STEP_S = 0.25
_FIRST_CONNECTION_S = 2


class Collector:
    """Every collector takes records. Only the one that leads reads statuses and chases gaps."""

    def __init__(
        self, fleet: Fleet, broker: MqttSettings, hooks: Hooks, replay_rate: float
    ) -> None:
        self._fleet = fleet
        self._broker = broker
        self._hooks = hooks
        self._watching = Event()
        self._replay_rate = replay_rate
        name, topic = fleet_id(fleet.engine), _EVERY.records("+")
        # Only a collector that works alone keeps a session: Mosquitto would go on dealing a
        # share of the records to a member that is gone.
        alone = is_sqlite(fleet.engine)
        if not alone and broker.protocol == "5":
            topic = f"$share/{fleet.home.settings.share_group if fleet.home else name}/{topic}"
        store = partial(store_records, fleet.engine, hooks)
        client_id = _client_id(name if alone else None)
        self.records = Intake(fleet.engine, broker, client_id, topic, store, resume=alone)

    def await_broker(self) -> None:
        """Wait until messages are being taken, or for a moment if the broker is away."""
        if self.records.subscribed.wait(_FIRST_CONNECTION_S):
            # Unless another collector leads.
            self._watching.wait(_FIRST_CONNECTION_S / 4)

    def watch_statuses(self, stopping: Event) -> None:
        """A shared subscription would get no retained status, and could reorder the others."""
        engine = self._fleet.engine
        store = partial(store_statuses, engine, self._hooks)
        statuses = Intake(engine, self._broker, _client_id(), _EVERY.status, store)
        statuses.start()
        if statuses.subscribed.wait(_FIRST_CONNECTION_S / 4):
            self._watching.set()
        stopping.wait()
        statuses.stop()

    def chase_gaps(self, stopping: Event) -> None:
        chaser = Chaser(self._fleet, self._replay_rate)
        while not stopping.wait(_STEP_S):
            chaser.step(may_ask=self.records.is_current)


def _client_id(name: str | None = None) -> str:
    return f"perch-fleet-{name or secrets.token_hex(5)}"
