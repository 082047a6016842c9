import math
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from types import SimpleNamespace

import pytest

from edge.mqtt.settings import MqttSettings
from edge.store import failover, volume
from edge.uplink.uplink import Uplink
from tests.rigs.broker import Broker, Subscriber, wait_until
from tests.rigs.records import open_store, reading, stored


@pytest.fixture(autouse=True)
def _try_the_disk_at_each_commit(monkeypatch):
    monkeypatch.setattr(failover, "_RETRY_AFTER_S", -1000)


@contextmanager
def refusing_writes(folder, table="states"):
    def run(script):
        with closing(sqlite3.connect(folder / "perch.db")) as database:
            database.executescript(script)

    run(f"CREATE TRIGGER fault BEFORE INSERT ON {table} BEGIN SELECT RAISE(FAIL, 'io'); END")
    yield
    run("DROP TRIGGER fault")


def count(store, times=1):
    """Readings whose state says how many there were."""
    for _ in range(times):
        state = {"n": store.state("bin").get("n", 0) + 1}
        [record] = store.commit([reading(values=state)], state=("bin", state), photo=b"jpeg")
    return record


def counted(records):
    return sorted({r["values"]["n"] for r in records if r["kind"] == "reading"})


def events(records):
    return {r["event"]: r["values"] for r in records if r["kind"] == "event"}


def test_readings_wait_in_memory_until_the_disk_is_back(tmp_path):
    with open_store(tmp_path) as store:
        before = count(store, 2)
        with refusing_writes(tmp_path):
            during = count(store, 3)
            assert store.health()["durable"] is False
        after = count(store)
    assert (during["durable"], during["photo"]) == (False, None)
    assert before["store"] == after["store"] != during["store"]
    assert (after["seq"], "durable" in after) == (3, False)
    records = stored(tmp_path)
    assert counted(records) == [1, 2, 3, 4, 5, 6]
    assert events(records) == {
        "not_durable": {"cause": "io"},
        "durable": {"former": during["store"]},
    }
    assert len(list(tmp_path.rglob("*.jpg"))) == 3


def test_a_clean_stop_saves_what_is_in_memory(tmp_path):
    with open_store(tmp_path) as store, refusing_writes(tmp_path):
        count(store, 2)
    with open_store(tmp_path) as store:
        assert (counted(stored(tmp_path)), store.state("bin")) == ([1, 2], {"n": 2})


def test_a_state_that_is_committed_while_the_disk_comes_back_reaches_it(tmp_path, monkeypatch):
    put_states = volume.Volume.put_states

    def put_and_be_overtaken(disk, states):
        monkeypatch.undo()
        put_states(disk, states)
        last_seq = memory.span().last_seq
        pool.submit(store.commit, [reading("other")], state=("other", {"n": 2}))
        wait_until(lambda: memory.span().last_seq > last_seq)

    with open_store(tmp_path) as store, ThreadPoolExecutor() as pool:
        with refusing_writes(tmp_path):
            store.commit([reading("other")], state=("other", {"n": 1}))
        memory = store.volume
        # The other thread must go straight to the store in memory.
        store._failover._retry_at = math.inf
        monkeypatch.setattr(volume.Volume, "put_states", put_and_be_overtaken)
        store._failover.return_to_disk()
    with open_store(tmp_path) as store:
        assert store.state("other") == {"n": 2}


def test_the_store_in_memory_is_bounded_and_says_what_it_dropped(tmp_path, monkeypatch):
    monkeypatch.setattr(volume, "MEMORY_BYTES", 200_000)
    with open_store(tmp_path) as store, refusing_writes(tmp_path):
        count(store)
        monkeypatch.setattr(failover, "_RETRY_AFTER_S", 1000)
        count(store, 999)
    records = stored(tmp_path)
    assert 200 < len(records) < 600
    assert counted(records)[-1] == 1000
    assert events(records)["records_dropped"]["to_seq"] == records[0]["seq"] - 1


def test_the_broker_gets_the_records_of_every_store_and_can_ask_again(tmp_path):
    folder = tmp_path / "data"
    with (
        Broker(tmp_path / "broker") as broker,
        Subscriber(broker) as plant,
        open_store(folder) as store,
    ):
        count(store, 2)
        uplink = Uplink(MqttSettings(url=broker.url), store, store.health, lambda _: 1, {})
        with refusing_writes(folder):
            during = count(store, 2)
            uplink.start()
            wait_until(lambda: counted(plant.received("records")) == [1, 2, 3, 4])
        count(store)
        assert uplink.drain(30)
        wait_until(lambda: plant.received("status")[-1]["durable"])
        wait_until(lambda: counted(plant.received("records")) == [1, 2, 3, 4, 5])
        seen = plant.received("records").count(during)
        replay = {"store": during["store"], "from_seq": 1, "to_seq": during["seq"]}
        plant.publish("perch/plant/press/commands", {"id": 1, "command": "replay", **replay})
        assert plant.wait_for("replies")[0]["gone"] == []
        wait_until(lambda: plant.received("records").count(during) > seen)
        uplink.stop()


def test_a_disk_that_fails_again_at_once_is_tried_ever_more_seldom(tmp_path, monkeypatch):
    now_s = 0.0
    monkeypatch.setattr(failover, "_RETRY_AFTER_S", 10)
    monkeypatch.setattr(failover, "time", SimpleNamespace(monotonic=lambda: now_s))
    with open_store(tmp_path) as store, refusing_writes(tmp_path, "latest"):
        for _ in range(360):
            now_s += 10
            count(store)
    assert len(list(tmp_path.glob("former/*"))) < 12
    assert counted(stored(tmp_path)) == [*range(1, 361)]
