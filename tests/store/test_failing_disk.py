import shutil
import sqlite3
import subprocess
import sys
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


@pytest.mark.parametrize("page", [0, 2])
def test_a_database_that_cannot_be_opened_is_kept_and_its_records_saved(tmp_path, page):
    with open_store(tmp_path) as store:
        old = count(store, 50)
    content = bytearray((tmp_path / "perch.db").read_bytes())
    content[page * 4096 : (page + 1) * 4096] = b"\xff" * 4096
    (tmp_path / "perch.db").write_bytes(content)
    with open_store(tmp_path) as store:
        new = count(store)
    records = stored(tmp_path)
    assert new["store"] != old["store"]
    assert counted(r for r in records if r["store"] == old["store"]) == [*range(1, 51)]
    report = events(records)["database_damaged"]
    assert report["saved"] == 50
    assert (tmp_path / report["kept"] / "perch.db").read_bytes() == content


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


def test_a_kill_at_any_step_of_a_salvage_costs_no_record(tmp_path):
    with open_store(tmp_path / "whole") as store:
        store.commit([reading(values={"n": n, "bulk": "x" * 3000}) for n in range(1000)])
    with (tmp_path / "whole/perch.db").open("r+b") as file:
        file.write(bytes(4096))
    for step in ("salvage.keep_damaged", "salvage.log.error", "record 900"):
        folder = shutil.copytree(tmp_path / "whole", tmp_path / step)
        killed = subprocess.run([sys.executable, "-c", _KILLED_SALVAGE, folder, step], check=False)
        assert killed.returncode == 9
        with open_store(folder) as store:
            assert (store.health()["durable"], store.health()["disk"]["damaged"]) == (True, True)
        assert counted(stored(folder)) == [*range(1000)]
        assert len(list(folder.glob("former/*"))) == 1


_KILLED_SALVAGE = """
import os, pathlib, sys
from edge.store import salvage
from tests.rigs.records import open_store

def die(*_):
    os._exit(9)

if sys.argv[2] == "record 900":
    whole = salvage._records_in
    salvage._records_in = lambda file: (die() if n == 900 else r for n, r in enumerate(whole(file)))
else:
    exec(f"{sys.argv[2]} = die")
open_store(pathlib.Path(sys.argv[1]))
"""


def test_photos_still_expire_after_their_list_is_lost(tmp_path):
    with open_store(tmp_path) as store:
        count(store, 3)
    (tmp_path / "photos/bin/mine.jpg").write_bytes(b"jpeg")
    with (tmp_path / "perch.db").open("r+b") as file:
        file.write(bytes(4096))
    with open_store(tmp_path, photo_quota="0MB") as store:
        count(store)
    assert [path.name for path in tmp_path.rglob("*.jpg")] == ["mine.jpg"]


def test_a_former_store_that_is_damaged_hides_no_other_record(tmp_path):
    with open_store(tmp_path) as store:
        count(store, 2)
    (tmp_path / "former").mkdir()
    (tmp_path / "former/7f3c9a1e.db").write_bytes(b"\xff" * 4096)
    assert counted(stored(tmp_path)) == [1, 2]
