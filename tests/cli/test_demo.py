import json
import os
import pty
import re
import signal
import socket
import subprocess
import sys

import httpx
from click.testing import CliRunner

from edge.cli import main
from edge.console.kinds import KINDS
from tests.conftest import PERCH
from tests.rigs.broker import wait_until

WITH_A_SHORT_DEFAULT = """
from edge.cli import main
from edge.cli.commands.demo import command
next(option for option in command.params if option.name == "seconds").default = 3
main()
"""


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
    assert measured == {"copper", "aluminium", "shredder", "panels", "table"}


def test_a_signal_skips_to_the_count_and_leaves_nothing(tmp_path):
    with subprocess.Popen(
        [PERCH, "demo", "--seconds", "6"],
        stdout=subprocess.PIPE,
        text=True,
        cwd=tmp_path,
        env={**os.environ, "TMPDIR": str(tmp_path)},
        start_new_session=True,
    ) as demo:
        port = next(line for line in demo.stdout if "mqtt://" in line).rpartition(":")[2]
        next(line for line in demo.stdout if "killed" in line)
        os.killpg(demo.pid, signal.SIGTERM)
        rest = demo.stdout.read()
    assert demo.returncode == 0
    assert ": 0 missing" in rest
    assert "\x1b" not in rest
    assert list(tmp_path.iterdir()) == []
    # Fails if the broker still listens.
    socket.create_server(("127.0.0.1", int(port))).close()


def test_at_a_terminal_it_opens_the_console_and_stays_for_its_visitor(tmp_path):
    opened, (screen, terminal) = tmp_path / "opened", pty.openpty()
    desktop = {"DISPLAY": ":9", "BROWSER": f"sh -c 'echo $0 > {opened}' %s", "TERM": "xterm"}
    program = [sys.executable, "-c", WITH_A_SHORT_DEFAULT, "demo"]
    with subprocess.Popen(program, stdout=terminal, env=os.environ | desktop) as demo:
        os.close(terminal)
        with os.fdopen(screen) as lines:
            try:
                shown = (re.sub(r"\x1b\[[\d;]*m", "", line) for line in lines)
                invitation = next(line for line in shown if "password" in line)
                url, password = re.search(r"(http://\S+) +password (\S+)", invitation).groups()
                with httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
                    client.post("/login", data={"password": password})
                    assert next(line for line in shown if "stays open" in line)
                    page = client.get("/").text
                wait_until(lambda: opened.exists() and opened.read_text().strip() == url)
            finally:
                demo.send_signal(signal.SIGINT)
            assert next(line for line in shown if "0 missing" in line)
    assert demo.returncode == 0
    assert [kind.title in page for kind in KINDS.values()] == [True] * 4


def test_the_fleet_shows_its_units_takes_orders_and_ends_with_every_record():
    command = [PERCH, "demo", "--fleet", "--json", "--seconds", "600"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
        try:
            login = next(line for line in map(json.loads, demo.stdout) if "url" in line)
            with httpx.Client(base_url=login["url"], timeout=60, trust_env=False) as client:

                def units(**wanted):
                    listed = client.get("/api/devices", params=wanted).json()["items"]
                    return {unit["device"]: unit["status"] for unit in listed if unit["status"]}

                assert client.get("/api/devices").status_code == 401
                client.post("/login", data={key: login[key] for key in ("user", "password")})
                wait_until(
                    lambda: len(units()) == 4 and "yard" in units(attention="blind"), 90, 0.2
                )
                wait_until(lambda: "Copper" in client.get("/").text, 90, 0.2)
                assert client.get("/photos/now/plant-a/press-1/copper").is_success
                run = units()["yard"]["run"]
                client.post("/units/plant-b/yard/order", data={"command": "restart"})
                wait_until(lambda: units()["yard"]["run"] != run, 90, 0.2)
        finally:
            demo.terminate()
        count = json.loads(demo.stdout.readlines()[-1])
    assert demo.returncode == 0
    assert (count["units"], count["missing"]) == (4, [])
    assert count["arrived"] == count["stored"] > 4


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
