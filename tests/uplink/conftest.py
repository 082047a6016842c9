from contextlib import ExitStack

import pytest

from edge.mqtt.settings import MqttSettings
from edge.uplink.uplink import Uplink
from tests.rigs.broker import Subscriber


@pytest.fixture
def subscriber(broker):
    with Subscriber(broker) as listening:
        yield listening


@pytest.fixture
def start_uplink(store):
    with ExitStack() as running:

        def start(url, *, store=store, health=dict, handlers=None, **settings):
            mqtt = MqttSettings(url=url, **{"max_rate": 0, **settings})
            uplink = Uplink(
                mqtt, store, health, {"bin": 15, "belt": 15}.__getitem__, handlers or {}
            )
            running.callback(uplink.stop)
            uplink.start()
            return uplink

        yield start
