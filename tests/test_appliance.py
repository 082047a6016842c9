import csv
import io
import socket
from contextlib import contextmanager

import pytest

from edge.appliance import start_appliance
from edge.errors import InputError, PerchError
from edge.formats.certificates import own_server_certificate
from edge.station import pulse
from tests.rigs.broker import free_port, wait_until
from tests.rigs.device import pebbles, save_photos, stored, write_config
from tests.rigs.plant import read_floats

BELT = "task: size, method: watershed, mm_per_px: 0.5, every: 1h"
EVERY = ("stations", "belt", "every")


@pytest.fixture
def config(tmp_path):
    save_photos(tmp_path / "frames", [pebbles()])
    return write_config(tmp_path, {"belt": f"{BELT}, title: '=1+1<b>'"}, "# Ask before changing\n")


@contextmanager
def running(config):
    appliance = start_appliance(config)
    try:
        yield appliance
    finally:
        appliance.stop()


def test_a_change_is_applied_and_saved_with_the_comments(config):
    typed = config.read_text()
    config.chmod(0o600)
    with running(config) as appliance:
        appliance.change_settings({EVERY: "2h"})
        assert appliance.station("belt").settings.every == 7200
    assert config.read_text() == typed.replace("1h", "2h")
    assert {path.stat().st_mode & 0o777 for path in config.parent.glob("device.yaml*")} == {0o600}


@pytest.mark.parametrize("changes", [{EVERY: "soon"}, {("stations", "belt", "mm_per_px"): None}])
def test_a_refused_change_changes_nothing(config, changes):
    typed = config.read_text()
    with running(config) as appliance:
        station = appliance.station("belt")
        with pytest.raises(InputError, match=r"stations\.belt"):
            appliance.change_settings(changes)
        assert appliance.station("belt") is station
    assert config.read_text() == typed


def test_a_change_that_cannot_be_saved_is_taken_back(config, monkeypatch):
    def full(*_, **__):
        raise OSError(28, "No space left on device")

    with running(config) as appliance:
        monkeypatch.setattr("edge.settings_file.write_atomically", full)
        with pytest.raises(PerchError, match="No space left"):
            appliance.change_settings({EVERY: "2h"})
        assert appliance.station("belt").settings.every == 3600


@pytest.mark.parametrize("old", [None, "every: 1h", "mm_per_px: 0.5,"])
def test_a_broken_file_runs_the_last_good_one_loudly(config, caplog, old):
    with running(config):
        typed = config.read_text()
    broken = typed.replace(old, "") if old else ""
    config.write_text(broken)
    with running(config) as appliance:
        assert str(config) in appliance.health()["settings_problem"]
        assert "RUNNING THE LAST GOOD SETTINGS" in caplog.text
        assert stored(config.parent, event="settings_broken")
        appliance.change_settings({EVERY: "2h"})
        assert appliance.health()["settings_problem"] is None
    assert config.read_text() == typed.replace("1h", "2h")
    assert config.with_name("device.yaml.broken").read_text() == broken


def test_a_port_that_is_taken_costs_only_its_server_once_the_settings_have_run(config):
    port = free_port()
    config.write_text(f"{config.read_text()}modbus: {{listen: {port}}}\n")
    with socket.create_server(("127.0.0.1", port)), pytest.raises(PerchError, match="in use"):
        start_appliance(config)
    with running(config):
        pass
    with socket.create_server(("127.0.0.1", port)) as rival, running(config) as appliance:
        appliance.change_settings({EVERY: "2h"})
        wait_until(lambda: appliance.station("belt").health()["status"] == "ok", 120)
        assert "already in use" in appliance.health()["service_problems"]["modbus"]
        rival.close()
        wait_until(lambda: appliance.tend() or "service_problems" not in appliance.health())
        assert read_floats(port, 2, 1) == {2: 1}


def test_a_new_server_that_cannot_listen_runs_the_last_good_settings(config):
    with running(config):
        port = free_port()
    config.write_text(f"{config.read_text()}modbus: {{listen: {port}}}\n")
    with socket.create_server(("127.0.0.1", port)), running(config) as appliance:
        assert "already in use" in appliance.health()["settings_problem"]


def test_files_that_are_lost_or_damaged_cost_only_the_part_that_needs_them(config):
    folder = config.parent
    own_server_certificate(folder / "ca.crt", folder / "ca.key", "broker")
    mqtt = f"mqtt: {{url: 'mqtts://127.0.0.1:{free_port()}', ca_file: ca.crt}}"
    config.write_text(f"{config.read_text()}{mqtt}\nmodbus: {{listen: {free_port()}}}\n")
    with running(config):
        pass
    (folder / "ca.crt").unlink()
    (folder / "data/registers.json").write_text("{")
    with running(config) as appliance:
        wait_until(lambda: appliance.station("belt").health()["status"] == "ok", 120)
        assert "mqtt.ca_file" in wait_until(lambda: appliance.health()["link"]["problem"])
        assert "registers.json: damaged" in appliance.health()["service_problems"]["modbus"]


def test_a_station_is_stalled_only_while_it_neither_waits_nor_measures(config, monkeypatch):
    monkeypatch.setattr(pulse, "_SPARE_S", 0)
    quick = "{driver: folder, path: frames, loop: true, timeout: 100ms}"
    stations = {"slow": BELT, "belt": BELT.replace("1h", "50ms")}
    write_config(config.parent, {n: f"{s}, timeout: 100ms" for n, s in stations.items()}, "", quick)
    with running(config) as appliance:
        wait_until(lambda: appliance.station("slow").health()["readings"])
        # As a disk would that never answers.
        with appliance.store.volume._lock:
            wait_until(lambda: appliance.stalled_stations() == ["belt"])
        wait_until(lambda: not appliance.stalled_stations())


def test_records_are_exported_with_titles_as_text(config, perch):
    with running(config):
        [record] = wait_until(lambda: stored(config.parent, kind="reading"), 120)
    table = perch("records", "--config", config, "--csv", "--station", "belt").stdout
    [row] = csv.DictReader(io.StringIO(table.removeprefix("\ufeff")))
    assert row["title"] == "'=1+1<b>"
    assert (row["time"], float(row["d50_mm"])) == (record["time"], record["values"]["d50_mm"])
    assert float(row["passing_pct_16"]) == record["values"]["passing_pct"]["16"]
