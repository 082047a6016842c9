import json
import os
import signal
import time

import pytest

from tests.rigs.broker import wait_until
from tests.rigs.device import (
    pebbles,
    running_daemon,
    save_photos,
    stored,
    write_config,
)

BIN = "task: fill, every: 100ms"


@pytest.fixture
def config(tmp_path):
    save_photos(tmp_path / "frames", [pebbles()])
    return write_config(tmp_path, {"bin": BIN})


def test_records_prints_what_runs_committed(perch, config):
    assert perch("records", "--config", config, "--json").stdout == ""
    for _ in range(2):
        assert perch("run", "--config", config, "--cycles", 2).returncode == 0
    lines = perch("records", "--config", config, "--json").stdout.splitlines()
    records = [json.loads(line) for line in lines]
    assert [record["seq"] for record in records] == list(range(1, len(records) + 1))
    assert sum(record["kind"] == "reading" for record in records) == 4
    assert len({record["run"] for record in records}) == 2
    assert "invalid (no_model)" in perch("records", "--config", config).stdout


def test_a_second_daemon_is_refused(perch, config):
    with running_daemon(config) as first:
        wait_until(lambda: stored(config.parent))
        second = perch("run", "--config", config, "--cycles", 1)
        assert first.poll() is None
    assert second.returncode == 1
    assert str(config.parent / "data") in second.stderr


def test_sigterm_stops_it_though_a_camera_hangs(config):
    os.mkfifo(config.parent / "frames" / "never.png")
    with running_daemon(config) as daemon:
        wait_until(lambda: stored(config.parent))
        time.sleep(0.3)
        daemon.terminate()
        # Far below the camera's own time limit. The benchmark has the exact figure.
        assert daemon.wait(5) == 0


def test_sighup_applies_good_settings_and_survives_bad_ones(config):
    folder = config.parent
    with running_daemon(config) as daemon:
        wait_until(lambda: stored(folder))
        write_config(folder, {"bin": "task: fil"})
        daemon.send_signal(signal.SIGHUP)
        wait_until(lambda: "stay as they were" in (folder / "daemon.log").read_text())
        write_config(folder, {"bin": BIN, "other": BIN})
        daemon.send_signal(signal.SIGHUP)
        assert wait_until(lambda: stored(folder, station="other"))


@pytest.mark.parametrize("command", ["check", "run"])
def test_a_size_station_needs_a_scale(perch, tmp_path, command):
    result = perch(command, "--config", write_config(tmp_path, {"belt": "task: size, every: 1s"}))
    assert result.returncode == 2
    assert "stations.belt: has no scale; add 'mm_per_px'" in result.stderr


def test_check_names_a_model_for_another_task_and_creates_nothing(perch, tmp_path, size_model):
    result = perch(
        "check", "--config", write_config(tmp_path, {"bin": f"{BIN}, model: {size_model}"})
    )
    assert result.returncode == 2
    assert "is a size model" in result.stderr
    assert not (tmp_path / "data").exists()
