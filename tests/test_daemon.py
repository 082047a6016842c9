import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from threading import Event

import pytest

from edge.daemon import Daemon
from edge.errors import InputError
from edge.optics.photos import list_photos, read_photo
from edge.settings import read_settings
from edge.station.running_services import RunningServices
from edge.tasks.instrument import Instrument
from tests.rigs.broker import DEADLINE_S, Broker, Subscriber, wait_until
from tests.rigs.device import pebbles, save_photos, stored, write_config

BIN = "task: fill, every: 50ms"
BELT = "task: size, method: watershed, every: 50ms, mm_per_px: 0.5"


@pytest.fixture
def folder(tmp_path):
    save_photos(tmp_path / "frames", [pebbles(seed) for seed in range(3)])
    return tmp_path


@contextmanager
def daemon_of(folder, stations, cycles=None):
    daemon = Daemon(read_settings(write_config(folder, stations)), cycles)
    try:
        yield daemon
    finally:
        daemon.stop()


def readings(folder, station, **fields):
    return stored(folder, station=station, kind="reading", **fields)


def test_a_station_with_no_model_keeps_its_region_and_goes_blind_once(folder):
    stations = {"bin": f"{BIN}, region: [[0, 0], [100, 0], [100, 60], [0, 60]]"}
    for _ in range(2):
        with daemon_of(folder, stations, cycles=4) as daemon:
            daemon.finish()
    assert len(readings(folder, "bin", status="invalid", reason="no_model", values={})) == 8
    assert [event["event"] for event in stored(folder, station="bin", kind="event")] == ["blind"]
    photos = list_photos(folder / "data" / "photos")
    assert [read_photo(photo).size for photo in photos] == [(100, 60)] * 8


@pytest.mark.parametrize("fault", ["failed", "stalled"])
def test_a_faulty_station_says_so_and_holds_up_no_other(folder, monkeypatch, fault):
    released, measure = Event(), Instrument.measure

    def break_fill(instrument, frames):
        if instrument.task.name != "fill":
            return measure(instrument, frames)
        if fault == "stalled":
            released.wait()
        raise RuntimeError("a bug")

    monkeypatch.setattr(Instrument, "measure", break_fill)
    with daemon_of(folder, {"bin": f"{BIN}, timeout: 1s", "belt": BELT}, cycles=5) as daemon:
        daemon.finish()
    released.set()
    assert len(readings(folder, "bin", status="invalid", reason=fault)) == 5
    assert len(readings(folder, "belt", status="ok")) == 5


def test_a_region_outside_the_frame_is_an_invalid_reading(folder):
    stations = {"belt": f"{BELT}, region: [[0, 0], [900, 0], [900, 60], [0, 60]]"}
    with daemon_of(folder, stations, cycles=1) as daemon:
        daemon.finish()
    assert [reading["reason"] for reading in readings(folder, "belt")] == ["bad_region"]


def test_a_damaged_model_costs_only_its_station_until_a_good_one_arrives(folder, size_model):
    (folder / "belt.perch").write_bytes(size_model.read_bytes()[:200])
    with daemon_of(folder, {"fitted": f"{BELT}, model: belt.perch", "plain": BELT}):
        wait_until(lambda: readings(folder, "fitted", reason="no_model"))
        wait_until(lambda: readings(folder, "plain", status="ok"))
        (folder / "belt.perch").write_bytes(size_model.read_bytes())
        assert (
            wait_until(lambda: readings(folder, "fitted", status="ok"))[0]["model"][:5] == "belt@"
        )


def test_apply_swaps_only_what_changed(folder):
    slow = "task: fill, every: 1h"
    with daemon_of(folder, {"kept": slow, "changed": slow, "removed": BIN}) as daemon:
        wait_until(lambda: readings(folder, "kept") and readings(folder, "changed"))
        daemon.apply(read_settings(write_config(folder, {"kept": slow, "changed": BIN})))
        removed = readings(folder, "removed")
        wait_until(lambda: len(readings(folder, "changed")) > 5)
    assert len(readings(folder, "kept")) == 1
    assert readings(folder, "removed") == removed


def test_settings_that_cannot_work_leave_the_old_ones_running(folder):
    with daemon_of(folder, {"bin": BIN}) as daemon:
        with pytest.raises(InputError, match=r"stations\.belt: has no scale"):
            daemon.apply(read_settings(write_config(folder, {"belt": "task: size, every: 1s"})))
        before = len(readings(folder, "bin"))
        wait_until(lambda: len(readings(folder, "bin")) > before + 2)
    assert readings(folder, "belt") == []


def test_new_settings_do_not_trade_a_working_model_for_a_damaged_one(folder, size_model):
    (folder / "cut.perch").write_bytes(size_model.read_bytes()[:200])
    with daemon_of(folder, {"belt": f"{BELT}, model: {size_model}"}) as daemon:
        damaged = read_settings(write_config(folder, {"belt": f"{BELT}, model: cut.perch"}))
        with pytest.raises(InputError, match=r"cut\.perch"):
            daemon.apply(damaged)


def test_the_broker_can_give_only_the_commands_that_the_device_accepts(folder):
    with Broker(folder / "broker") as broker, Subscriber(broker) as plant:
        stations = {"bin": "task: fill, every: 1h"}
        with daemon_of(folder, stations) as daemon:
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


def test_a_new_service_hears_no_reading_of_a_station_that_is_leaving(folder, monkeypatch):
    heard = []

    def start_slowly(services, sections, device, may_fail):
        device.store.subscribe(heard.extend)
        time.sleep(0.5)

    with daemon_of(folder, {"old": BIN}) as daemon:
        wait_until(lambda: readings(folder, "old"))
        monkeypatch.setattr(RunningServices, "apply", start_slowly)
        daemon.apply(read_settings(write_config(folder, {"new": BIN})))
        wait_until(lambda: readings(folder, "new"))
    assert {record["station"] for record in heard} == {"new"}


def test_a_trigger_during_a_change_of_settings_is_neither_lost_nor_held_up(folder, monkeypatch):
    keys, answers = "task: fill, trigger: command", {}

    def trigger_meanwhile(*_, **__):
        for name in ("changed", "kept"):
            answers[name] = pool.submit(daemon.obey, {"command": "trigger", "station": name})
        answers["kept"].result(DEADLINE_S)

    with ThreadPoolExecutor() as pool, daemon_of(folder, {"changed": keys, "kept": keys}) as daemon:
        monkeypatch.setattr(RunningServices, "apply", trigger_meanwhile)
        stations = {"changed": f"{keys}, title: New", "kept": keys}
        daemon.apply(read_settings(write_config(folder, stations)))
        assert [answers["changed"].result()["record"]] == readings(folder, "changed")


def test_a_model_that_could_not_be_read_is_taken_up_after_chmod(folder, size_model, monkeypatch):
    def denied(path):
        raise InputError(f"{path}: Permission denied")

    model = Path(shutil.copy(size_model, folder / "belt.perch"))
    monkeypatch.setattr("edge.station.equipment.read_model", denied)
    with daemon_of(folder, {"belt": f"{BELT}, model: belt.perch"}):
        wait_until(lambda: readings(folder, "belt", reason="no_model"))
        monkeypatch.undo()
        model.chmod(0o644)
        wait_until(lambda: readings(folder, "belt", status="ok"))
