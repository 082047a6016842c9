"""New settings are swapped in between two readings."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from edge.errors import InputError
from edge.settings import read_settings
from edge.station.running_services import RunningServices
from edge.tasks.instrument import Instrument
from edge.tasks.protocol import Measurement
from tests.rigs.broker import DEADLINE_S, Subscriber, wait_until
from tests.rigs.daemon import daemon_of
from tests.rigs.device import pebbles, save_photos, stored, write_config

BIN = "task: fill, every: 50ms"
BELT = "task: size, method: watershed, every: 50ms, mm_per_px: 0.5"


@pytest.fixture
def folder(tmp_path):
    save_photos(tmp_path / "frames", [pebbles()])
    return tmp_path


def readings(folder, station):
    return stored(folder, station=station, kind="reading")


def test_apply_swaps_only_what_changed(folder):
    slow = "task: fill, every: 1h"
    with daemon_of(write_config(folder, {"kept": slow, "changed": slow, "removed": BIN})) as daemon:
        wait_until(lambda: readings(folder, "kept") and readings(folder, "changed"))
        daemon.apply(read_settings(write_config(folder, {"kept": slow, "changed": BIN})))
        removed = readings(folder, "removed")
        wait_until(lambda: len(readings(folder, "changed")) > 5)
    assert len(readings(folder, "kept")) == 1
    assert readings(folder, "removed") == removed


def test_settings_that_cannot_work_leave_the_old_ones_running(folder):
    with daemon_of(write_config(folder, {"bin": BIN})) as daemon:
        with pytest.raises(InputError, match=r"stations\.belt: has no scale"):
            daemon.apply(read_settings(write_config(folder, {"belt": "task: size, every: 1s"})))
        before = len(readings(folder, "bin"))
        wait_until(lambda: len(readings(folder, "bin")) > before + 2)
    assert readings(folder, "belt") == []


def test_new_settings_do_not_trade_a_working_model_for_a_damaged_one(folder, size_model):
    (folder / "cut.perch").write_bytes(size_model.read_bytes()[:200])
    with daemon_of(write_config(folder, {"belt": f"{BELT}, model: {size_model}"})) as daemon:
        damaged = read_settings(write_config(folder, {"belt": f"{BELT}, model: cut.perch"}))
        with pytest.raises(InputError, match=r"cut\.perch"):
            daemon.apply(damaged)


def test_the_broker_can_give_only_the_commands_that_the_device_accepts(folder, broker):
    with Subscriber(broker) as plant:
        stations = {"bin": "task: fill, every: 1h"}
        with daemon_of(write_config(folder, stations)) as daemon:
            for count, accepted in enumerate(["[]", "[trigger]"], 1):
                mqtt = f"mqtt: {{url: '{broker.url}', accept_commands: {accepted}}}"
                before = sum(status["online"] for status in plant.received("status"))
                daemon.apply(read_settings(write_config(folder, stations, mqtt)))
                wait_until(lambda n=before: sum(s["online"] for s in plant.received("status")) > n)
                command = {"id": count, "command": "trigger", "station": "bin"}
                plant.publish("perch/plant-a/press-3/commands", command)
                replies = plant.wait_for("replies", count)
    assert [reply["ok"] for reply in replies] == [False, True]
    assert len(readings(folder, "bin")) == 2


def test_a_trigger_during_a_change_of_settings_is_neither_lost_nor_held_up(folder, monkeypatch):
    keys, answers = "task: fill, trigger: command", {}

    def trigger_meanwhile(*_, **__):
        for name in ("changed", "kept"):
            answers[name] = pool.submit(daemon.obey, {"command": "trigger", "station": name})
        answers["kept"].result(DEADLINE_S)

    with (
        ThreadPoolExecutor() as pool,
        daemon_of(write_config(folder, {"changed": keys, "kept": keys})) as daemon,
    ):
        monkeypatch.setattr(RunningServices, "apply", trigger_meanwhile)
        stations = {"changed": f"{keys}, title: New", "kept": keys}
        daemon.apply(read_settings(write_config(folder, stations)))
        assert [answers["changed"].result()["record"]] == readings(folder, "changed")


def test_a_reading_that_outlasts_its_station_is_made_once_and_by_the_new_one(folder, monkeypatch):
    """A new service, such as an arm, must never hear of a reading from the old settings."""
    begun, replaced = [], Event()

    def measure_until_replaced(*_):
        begun.append(is_old := not replaced.is_set())
        replaced.wait(DEADLINE_S)
        return Measurement("ok", {"is_old": is_old})

    monkeypatch.setattr(Instrument, "measure", measure_until_replaced)
    stations = {"timed": "task: fill, every: 1h", "asked": "task: fill, trigger: command"}
    with ThreadPoolExecutor() as pool, daemon_of(write_config(folder, stations)) as daemon:
        answer = pool.submit(daemon.obey, {"command": "trigger", "station": "asked"})
        wait_until(lambda: len(begun) == 2)
        monkeypatch.setattr(RunningServices, "apply", lambda *_: replaced.set())
        renamed = {name: f"{keys}, title: New" for name, keys in stations.items()}
        daemon.apply(read_settings(write_config(folder, renamed)))
        assert [answer.result()["record"]] == readings(folder, "asked")
        wait_until(lambda: readings(folder, "timed"))
    assert [r["values"]["is_old"] for r in stored(folder, kind="reading")] == [False, False]
