import time
from types import SimpleNamespace

import pytest

from edge.formats.topics import Topics
from edge.mqtt import connection
from edge.mqtt.connection import Ack
from edge.uplink.outbox import Outbox
from tests.rigs.broker import DEADLINE_S, Broker, Subscriber, wait_until
from tests.rigs.records import open_store, reading, seqs, stored


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_the_newest_readings_go_first_then_the_backlog_in_order(
    broker, subscriber, store, start_uplink, protocol
):
    made = store.commit([reading("bin"), reading("belt")] * 150)
    uplink = start_uplink(broker.url, protocol=protocol)
    assert uplink.drain(DEADLINE_S)
    made += store.commit([reading("bin")])
    assert subscriber.wait_for("records", 301) == made
    topics = [message.topic.removeprefix("perch/plant/press/") for message in subscriber.messages]
    assert topics[:5] == ["status", "latest/bin", "latest/belt", "records/bin", "records/belt"]
    assert subscriber.received("latest")[0] == {**made[298], "valid_for_s": 15}
    assert {message.qos for message in subscriber.messages} == {1}


def test_what_a_dead_broker_never_acknowledged_is_sent_again(broker, store, start_uplink):
    uplink = start_uplink(broker.url)
    store.commit([reading()])
    assert uplink.drain(DEADLINE_S)
    broker.freeze()
    store.commit([reading()] * 50)
    assert not uplink.drain(0.1)
    broker.kill()
    uplink.stop()
    assert store.span().sent_seq == 1
    broker.start()
    with Subscriber(broker) as subscriber:
        start_uplink(broker.url)
        assert seqs(subscriber.wait_for("records", 50)) == list(range(2, 52))


def test_it_connects_once_the_broker_is_there_and_again_after_an_outage(
    broker, store, start_uplink
):
    broker.kill()
    uplink = start_uplink(broker.url)
    for _ in range(2):
        [made] = store.commit([reading()])
        assert not uplink.drain(0.05)
        broker.start()
        with Subscriber(broker) as subscriber:
            assert subscriber.wait_for("latest")[0]["seq"] == made["seq"]
        assert uplink.drain(DEADLINE_S)
        broker.kill()


def test_a_silent_broker_is_given_up(broker, store, start_uplink, monkeypatch, caplog):
    uplink = start_uplink(broker.url, heartbeat="50ms", latest=False)
    store.commit([reading()])
    assert uplink.drain(DEADLINE_S)
    broker.freeze()
    monkeypatch.setattr(connection, "_ACK_TIMEOUT_S", 0.1)
    store.commit([reading()])
    wait_until(lambda: "stopped acknowledging" in caplog.text)
    monkeypatch.undo()
    broker.thaw()
    assert uplink.drain(DEADLINE_S)


def test_a_refused_record_is_never_marked_sent(tmp_path, store, start_uplink, caplog):
    acl = "topic perch/plant/press/status\ntopic perch/plant/press/records/bin\n"
    with Broker(tmp_path / "broker", acl=acl) as broker, Subscriber(broker) as subscriber:
        store.commit([reading("bin"), reading("belt"), reading("bin")])
        uplink = start_uplink(broker.url, latest=False)
        refused = wait_until(lambda: subscriber.wait_for("status")[-1]["refused"])
        assert refused == {"perch/plant/press/records/belt": "Not authorized"}
        assert not uplink.drain(0.7)
        assert wait_until(lambda: store.span().sent_seq) == 1
        assert caplog.text.count("check its ACL") == 1
        broker.set_acl("topic perch/#\n")
        assert uplink.drain(DEADLINE_S)
        wait_until(lambda: 2 in seqs(subscriber.received("records")))


def test_an_acknowledgement_out_of_order_skips_no_record(store):
    store.commit([reading()] * 3)
    outbox, tickets = Outbox(store.volume, Topics("plant", "press"), 0), iter([7, 8, 9])
    while outbox.due_at() == 0:
        outbox.publish_next(SimpleNamespace(publish=lambda *_: next(tickets)))
    progress = []
    for ticket in (9, 7, 8):
        outbox.settle(Ack(ticket, "", None))
        progress.append(outbox.acked_seq)
    assert progress == [0, 1, 3]


def test_the_rate_limit_holds(broker, store, start_uplink):
    store.commit([reading()] * 50)
    started = time.monotonic()
    assert start_uplink(broker.url, max_rate=100).drain(DEADLINE_S)
    assert time.monotonic() - started > 0.45


def test_a_renamed_device_sends_its_backlog_unchanged_on_its_new_topics(
    tmp_path, broker, subscriber, start_uplink
):
    with open_store(tmp_path / "other", device="old") as store:
        store.commit([reading("removed"), reading("bin")])
    with open_store(tmp_path / "other", device="new") as store:
        uplink = start_uplink(broker.url, store=store)
        records = subscriber.wait_for("records", 3)
        uplink.stop()
    assert records == stored(tmp_path / "other")
    assert [record["device"] for record in records] == ["old", "old", "new"]
    assert records[2]["values"] == {"old_site": "plant", "old_device": "old"}
    assert all(message.topic.startswith("perch/plant/new/") for message in subscriber.messages)
    assert [latest["station"] for latest in subscriber.received("latest")] == ["bin"]
