import json
import os
import signal
import socket
import subprocess
import sys

import pytest
from click.testing import CliRunner

from edge.cli import main
from tests.conftest import PERCH


def test_every_record_arrives_across_the_outage(perch, tmp_path):
    kept = tmp_path / "kept démo"
    result = perch("demo", "--seconds", 4, "--json", "--keep", kept)
    assert (result.returncode, result.stderr) == (0, "")
    *lines, count = map(json.loads, result.stdout.splitlines())
    received = sorted((line for line in lines if "seq" in line), key=lambda line: line["seq"])
    stored = perch("records", "--config", kept / "device.yaml", "--json").stdout.splitlines()
    assert received == [json.loads(text) for text in stored]
    assert (count["stored"], count["arrived"], count["missing"]) == (len(stored), len(stored), [])
    assert count["replayed"] > 0
    measured = {record["station"] for record in received if record.get("status") == "ok"}
    assert measured == {"copper", "aluminium", "shredder"}


@pytest.mark.parametrize(("number", "cue"), [(signal.SIGINT, "% full"), (signal.SIGTERM, "killed")])
def test_a_signal_skips_to_the_count_and_leaves_nothing(tmp_path, number, cue):
    with subprocess.Popen(
        [PERCH, "demo", "--seconds", "6" if cue == "killed" else "3600"],
        stdout=subprocess.PIPE,
        text=True,
        cwd=tmp_path,
        env={**os.environ, "TMPDIR": str(tmp_path)},
        start_new_session=True,
    ) as demo:
        port = next(line for line in demo.stdout if "mqtt://" in line).rpartition(":")[2]
        next(line for line in demo.stdout if cue in line)
        os.killpg(demo.pid, number)
        rest = demo.stdout.read()
    assert demo.returncode == 0
    assert ": 0 missing" in rest
    assert "\x1b" not in rest
    assert list(tmp_path.iterdir()) == []
    # Fails if the broker still listens.
    socket.create_server(("127.0.0.1", int(port))).close()


def test_a_folder_in_use_is_left_alone(perch, tmp_path):
    (tmp_path / "device.yaml").write_text("mine")
    result = perch("demo", "--keep", tmp_path)
    assert result.returncode == 2
    assert "new or empty folder" in result.stderr
    assert (tmp_path / "device.yaml").read_text() == "mine"


def test_without_the_extra_it_names_the_cure(monkeypatch):
    monkeypatch.setitem(sys.modules, "amqtt", None)
    monkeypatch.setattr("logging.basicConfig", lambda **_: None)
    result = CliRunner().invoke(main, ["demo"])
    assert result.exit_code == 2
    assert "perch-edge[demo]" in result.stderr


def test_the_arm_sorts_what_the_cameras_see(perch):
    result = perch("demo", "--scene", "sort", "--seconds", 3, "--json")
    assert (result.returncode, result.stderr) == (0, "")
    *lines, count = map(json.loads, result.stdout.splitlines())
    ended = [line["values"] for line in lines if line.get("event") == "pick_ended"]
    assert count["in_their_trays"] == sum(pick["outcome"] == "placed" for pick in ended) > 0
    assert count["misplaced"] == 0
