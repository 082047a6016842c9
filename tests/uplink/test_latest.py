import time

from tests.rigs.broker import DEADLINE_S, Subscriber, wait_until
from tests.rigs.plant import fail_disk
from tests.rigs.records import reading, seqs


def test_latest_is_retained_and_at_most_one_a_second(broker, subscriber, store, start_uplink):
    started = time.monotonic()
    uplink = start_uplink(broker.url)
    for count in range(1, 11):
        store.commit([reading()])
        subscriber.wait_for("records", count)
    assert uplink.drain(DEADLINE_S)
    assert len(subscriber.received("latest")) <= 1 + time.monotonic() - started
    with Subscriber(broker) as newcomer:
        wait_until(lambda: 10 in seqs(newcomer.received("latest")))


def test_a_reading_in_memory_is_latest_though_its_seq_was_used(
    broker, subscriber, store, start_uplink
):
    [before] = store.commit([reading("bin")] * 3)[2:]
    fail_disk(store)
    store.commit([reading("belt")])
    start_uplink(broker.url)
    subscriber.wait_for("latest", 2)
    [after] = store.commit([reading("bin")])
    assert after["seq"] == before["seq"]
    assert subscriber.wait_for("latest", 3)[2]["store"] == after["store"] != before["store"]


def test_latest_and_retain_can_be_turned_off(broker, subscriber, store, start_uplink):
    store.commit([reading()])
    start_uplink(broker.url, latest=False, retain=False)
    subscriber.wait_for("records")
    assert subscriber.received("latest") == []
    with Subscriber(broker) as newcomer:
        store.commit([reading()])
        newcomer.wait_for("records")
        assert not any(message.retain for message in newcomer.messages)
