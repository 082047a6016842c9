import shutil
from pathlib import Path
from threading import Event

import pytest

from edge.errors import InputError
from edge.optics.photos import list_photos, read_photo
from edge.tasks.instrument import Instrument
from tests.rigs.broker import wait_until
from tests.rigs.daemon import daemon_of
from tests.rigs.device import pebbles, save_photos, stored, write_config

BIN = "task: fill, every: 50ms"
BELT = "task: size, method: watershed, every: 50ms, mm_per_px: 0.5"


@pytest.fixture
def folder(tmp_path):
    save_photos(tmp_path / "frames", [pebbles(seed) for seed in range(3)])
    return tmp_path


def test_a_station_with_no_model_keeps_its_region_and_goes_blind_once(folder):
    stations = {"bin": f"{BIN}, region: [[0, 0], [100, 0], [100, 60], [0, 60]]"}
    for _ in range(2):
        with daemon_of(write_config(folder, stations), cycles=4) as daemon:
            daemon.finish()
    assert len(stored(folder, station="bin", status="invalid", reason="no_model", values={})) == 8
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
    config = write_config(folder, {"bin": f"{BIN}, timeout: 1s", "belt": BELT})
    with daemon_of(config, cycles=5) as daemon:
        daemon.finish()
    released.set()
    assert len(stored(folder, station="bin", status="invalid", reason=fault)) == 5
    assert len(stored(folder, station="belt", status="ok")) == 5


def test_a_region_outside_the_frame_is_an_invalid_reading(folder):
    stations = {"belt": f"{BELT}, region: [[0, 0], [900, 0], [900, 60], [0, 60]]"}
    with daemon_of(write_config(folder, stations), cycles=1) as daemon:
        daemon.finish()
    assert [reading["reason"] for reading in stored(folder, kind="reading")] == ["bad_region"]


def test_a_damaged_model_costs_only_its_station_until_a_good_one_arrives(folder, size_model):
    (folder / "belt.perch").write_bytes(size_model.read_bytes()[:200])
    with daemon_of(write_config(folder, {"fitted": f"{BELT}, model: belt.perch", "plain": BELT})):
        wait_until(lambda: stored(folder, station="fitted", reason="no_model"))
        wait_until(lambda: stored(folder, station="plain", status="ok"))
        (folder / "belt.perch").write_bytes(size_model.read_bytes())
        first, *_ = wait_until(lambda: stored(folder, station="fitted", status="ok"))
    assert first["model"].startswith("belt@")


def test_a_station_names_its_model_before_its_first_reading(folder, size_model):
    stations = {"belt": f"{BELT}, trigger: command, model: {size_model}"}
    with daemon_of(write_config(folder, stations)) as daemon:
        health = daemon.health()["stations"]["belt"]
        record = daemon.obey({"command": "trigger", "station": "belt"})["record"]
    assert (health["model"], health["status"]) == (record["model"], None)


def test_a_model_that_could_not_be_read_is_taken_up_after_chmod(folder, size_model, monkeypatch):
    def denied(path):
        raise InputError(f"{path}: Permission denied")

    model = Path(shutil.copy(size_model, folder / "belt.perch"))
    monkeypatch.setattr("edge.station.equipment.read_model", denied)
    with daemon_of(write_config(folder, {"belt": f"{BELT}, model: belt.perch"})):
        wait_until(lambda: stored(folder, station="belt", reason="no_model"))
        monkeypatch.undo()
        model.chmod(0o644)
        wait_until(lambda: stored(folder, station="belt", status="ok"))
