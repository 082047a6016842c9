import time

import pytest

from tests.rigs.broker import DEADLINE_S, Subscriber, wait_until
from tests.rigs.console import appliance
from tests.rigs.device import write_config
from tests.rigs.records import reading


def test_status_is_a_heartbeat_and_ends_offline(broker, subscriber, store, start_uplink):
    store.commit([reading()] * 3)
    uplink = start_uplink(broker.url, heartbeat="20ms", health=lambda: {"load": 0.5, "online": 0})
    assert uplink.drain(DEADLINE_S)
    status = subscriber.wait_for("status", 4)[-1]
    assert (status["online"], status["load"], status["store"]) == (True, 0.5, store.origin.store)
    uplink.stop()
    with Subscriber(broker) as newcomer:
        last = wait_until(lambda: [s for s in newcomer.received("status") if not s["online"]])[0]
    assert (last["first_seq"], last["sent_seq"], last["last_seq"]) == (1, 3, 3)


@pytest.mark.parametrize("health", [lambda: 1 / 0, lambda: {"big": "x" * 70_000}])
def test_broken_health_holds_up_nothing(broker, subscriber, store, start_uplink, health):
    store.commit([reading()])
    assert start_uplink(broker.url, health=health).drain(DEADLINE_S)
    assert "health_error" in subscriber.wait_for("status")[0]


def test_stop_does_not_wait_for_a_frozen_broker_and_the_will_speaks(
    broker, subscriber, store, start_uplink
):
    uplink = start_uplink(broker.url)
    subscriber.wait_for("status")
    broker.freeze()
    store.commit([reading()] * 100)
    started = time.monotonic()
    uplink.stop()
    assert time.monotonic() - started < 5
    broker.thaw()
    wait_until(lambda: subscriber.received("status")[-1] == {"online": False})


def test_a_status_tells_of_new_settings_before_the_next_heartbeat(tmp_path, broker, subscriber):
    stations = dict.fromkeys(("left", "right"), "task: fill, trigger: command")
    config = write_config(tmp_path, stations, f"mqtt: {{url: '{broker.url}', heartbeat: 1h}}")
    with appliance(config) as device:
        subscriber.wait_for("status")
        device.change_settings({("stations", "right"): None})
        wait_until(lambda: list(subscriber.received("status")[-1]["stations"]) == ["left"])
