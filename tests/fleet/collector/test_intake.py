"""The service on a real broker, with devices that keep to the contract and no more."""

import json
import signal
import time
from contextlib import ExitStack, closing

import pytest

from edge.demo.broker import Broker as DemoBroker
from edge.fleet import tables
from edge.fleet.collector.courier import NoAnswerError
from edge.fleet.collector.intake import Intake
from edge.fleet.collector.storing import store_records
from edge.fleet.service import storing_hooks
from edge.mqtt.settings import MqttSettings
from tests.rigs.broker import Broker, Subscriber, wait_until
from tests.rigs.enrolled import EnrolledFleet, speaking
from tests.rigs.fleet import (
    collected,
    count,
    fleet_process,
    message,
    opened_fleet,
    record,
    rows,
    running_fleet,
    sqlite_url,
    status,
    total,
)
from tests.rigs.swarm import Swarm

TOPIC = message(record()).topic


def stored(fleet, number):
    wait_until(lambda: count(fleet, tables.records) >= number, 60)
    return count(fleet, tables.records) == number


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_messages_of_any_size_and_content_leave_the_stream_in_step(tmp_path, broker, protocol):
    sizes = [0, 1, 90, 16_350, 70_000, 139_990, 3_000_000]
    with (
        running_fleet(sqlite_url(tmp_path), broker, protocol=protocol) as (fleet, _),
        Subscriber(broker, "none") as device,
    ):
        for seq, size in enumerate(sizes, 1):
            device.publish(TOPIC, b"\x32" * size)
            device.publish(TOPIC, record(seq))
        assert stored(fleet, len(sizes))
        assert collected(fleet) == [record(seq) for seq in range(1, len(sizes) + 1)]
        assert total(fleet, "set_aside") == len(sizes)
        assert fleet.problem() is None
        broker.kill()
        assert "no link to the broker" in wait_until(fleet.problem)


def test_the_demos_broker_serves_too(tmp_path):
    with closing(DemoBroker()) as broker:
        broker.start()
        with (
            running_fleet(sqlite_url(tmp_path), broker, protocol="3.1.1") as (fleet, _),
            speaking(MqttSettings(url=broker.url, protocol="3.1.1"), "press-3") as device,
        ):
            wait_until(lambda: not fleet.problem())
            device.say(TOPIC, json.dumps(record()))
            assert stored(fleet, 1)


def test_it_collects_over_tls_with_the_generated_acl(tmp_path, postgres):
    with (
        EnrolledFleet(tmp_path) as enrolled,
        running_fleet(postgres.new_database(), home=enrolled.home) as (fleet, _),
        Swarm(enrolled.broker, 300) as swarm,
    ):
        wait_until(lambda: not fleet.problem())
        swarm.send(swarm.readings(1) + swarm.statuses(1)[1:] + swarm.statuses(3)[:1])
        assert stored(fleet, 302)


def test_a_lone_collector_gets_what_came_while_it_was_stopped(tmp_path, broker):
    with running_fleet(sqlite_url(tmp_path), broker) as (fleet, _):
        wait_until(lambda: not fleet.problem())
    with Subscriber(broker) as device:
        device.publish(TOPIC, record())
        device.wait_for("records")
    with running_fleet(sqlite_url(tmp_path), broker) as (fleet, _):
        assert stored(fleet, 1)


def test_a_fleet_that_comes_back_is_asked_within_the_budget(tmp_path, broker):
    """More retained statuses than Mosquitto would queue are all that the late collector has."""
    rate, devices = 1000, 1500
    with Swarm(broker, devices) as swarm, Subscriber(broker, "perch/+/unit-1499/#") as last:
        swarm.send(swarm.statuses(1))
        last.wait_for("status")
        with running_fleet(sqlite_url(tmp_path), broker, replay_rate=rate) as (fleet, _):
            began = time.monotonic()
            wait_until(lambda: count(fleet, tables.devices) == devices)
            wait_until(lambda: count(fleet, tables.records) >= 100)
            assert len(swarm.asked) <= (time.monotonic() - began + 1) * rate / 20


def test_a_database_that_goes_away_costs_nothing(broker, postgres):
    with (
        running_fleet(postgres.new_database(), broker, protocol="5") as (fleet, _),
        Swarm(broker, 500) as swarm,
    ):
        wait_until(lambda: not fleet.problem())
        postgres.crash()
        try:
            swarm.send([packet for seq in range(1, 5) for packet in swarm.readings(seq)])
            assert "the database takes nothing" in wait_until(fleet.problem)
        finally:
            postgres.start()
        assert stored(fleet, 2000)
        assert swarm.asked == []
        swarm.send(swarm.statuses(5)[:1])
        assert stored(fleet, 2001)


def test_two_collectors_lose_and_double_nothing_when_the_leader_is_killed(
    tmp_path, broker, postgres
):
    db = postgres.new_database()
    with ExitStack() as stack:
        leader = stack.enter_context(fleet_process(tmp_path, "--broker", broker.url, "--db", db))
        wait_until(lambda: "now leads" in (tmp_path / "fleet.log").read_text())
        fleet, _ = stack.enter_context(running_fleet(db, broker))
        swarm = stack.enter_context(Swarm(broker, 10))
        last = stack.enter_context(Subscriber(broker, "perch/+/unit-9/#"))
        wait_until(lambda: not fleet.problem())
        swarm.send(swarm.readings(1))
        assert stored(fleet, 10)
        assert total(fleet, "duplicates") == 0
        # Frozen, it is still dealt its share, which dies with it.
        leader.send_signal(signal.SIGSTOP)
        swarm.send([packet for seq in range(2, 41) for packet in swarm.readings(seq)])
        last.wait_for("records", 40)
        leader.kill()
        swarm.send(swarm.statuses(40))
        assert stored(fleet, 400)
        assert len({(r["device"], r["seq"]) for r in collected(fleet)}) == 400
        assert swarm.asked


def test_what_the_device_no_longer_has_is_recorded_as_lost(tmp_path, broker):
    with running_fleet(sqlite_url(tmp_path), broker) as (fleet, _), Subscriber(broker) as device:
        for content in (record(1), record(9), record(2, store="old"), status(9)):
            device.publish(*message(content)[:2], retain="online" in content)
        for command in device.wait_for("commands", 2):
            answer = {"ok": command["store"] != "old", "gone": [[1, 5]], "id": command["id"]}
            device.publish("perch/plant-a/press-3/replies", answer)
        wait_until(lambda: count(fleet, tables.gaps, state="lost") == 2)
        assert [(g.store, g.from_seq, g.to_seq, g.reason) for g in rows(fleet, tables.gaps)] == [
            ("7f3c9a1e", 2, 5, "dropped"),
            ("7f3c9a1e", 6, 8, None),
            ("old", 1, 1, "other_store"),
        ]


def test_a_message_that_fails_in_the_database_fails_alone(tmp_path, broker):
    with opened_fleet(sqlite_url(tmp_path)) as fleet, Swarm(broker, 8) as swarm:

        def store(batch):
            assert not any("unit-3" in each.topic for each in batch)
            store_records(fleet.engine, storing_hooks(fleet), batch)

        intake = Intake(fleet.engine, MqttSettings(url=broker.url), "test", "perch/#", store)
        intake.start()
        wait_until(intake.subscribed.is_set)
        swarm.send(swarm.readings(1))
        assert stored(fleet, 7)
        intake.stop()
        assert [row.topic.split("/")[2] for row in rows(fleet, tables.set_aside)] == ["unit-3"]


def test_the_courier_takes_only_the_asked_devices_reply(tmp_path):
    acl = "topic readwrite perch/plant-a/#\ntopic read perch/#\n"
    with (
        Broker(tmp_path / "broker", acl=acl) as broker,
        opened_fleet(sqlite_url(tmp_path), broker) as fleet,
        Subscriber(broker) as device,
    ):
        reply = fleet.courier.send(("plant-a", "press-3"), {"command": "doctor"}, 30)
        answer = {"id": device.wait_for("commands")[0]["id"], "ok": False}
        device.publish("perch/plant-b/press-3/replies", {**answer, "ok": True})
        for payload in (b"\xff", b"[" * 9999, b"[]", answer):
            device.publish("perch/plant-a/press-3/replies", payload)
        assert reply.result() == answer
        with pytest.raises(NoAnswerError, match="plant-a/press-3 did not answer"):
            fleet.courier.ask(("plant-a", "press-3"), {"command": "doctor"}, 0.1)
        with pytest.raises(NoAnswerError, match="the broker refuses"):
            fleet.courier.ask(("plant-b", "press-3"), {"command": "doctor"}, 30)
