import re
import shlex
import signal
import subprocess
from functools import partial
from pathlib import Path

import pytest

from tests.conftest import PERCH

UNITS = Path(__file__).parents[2] / "systemd"
each_unit = pytest.mark.parametrize("name", ["perch.service", "perch-fleet.service"])


def analyze(folder, name, *arguments, change=("", "")):
    """`verify` wants the program to exist."""
    unit = folder / name
    unit.write_text((UNITS / name).read_text().replace("/usr/bin/perch", PERCH).replace(*change))
    command = ["systemd-analyze", *arguments, unit]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@each_unit
def test_systemd_understands_every_line(name, tmp_path):
    verify = ("verify", "--recursive-errors=no", "--man=no")
    result = analyze(tmp_path, name, *verify)
    assert (result.returncode, result.stderr) == (0, "")
    assert analyze(tmp_path, name, *verify, change=("RestartSec", "RestartSecs")).returncode


@each_unit
def test_the_exposure_is_at_most_two_and_a_half(name, tmp_path):
    security = ("security", "--offline=true", "--threshold=25")
    result = analyze(tmp_path, name, *security)
    assert result.returncode == 0, result.stdout
    assert analyze(tmp_path, name, *security, change=("SystemCallFilter", "#")).returncode


@each_unit
def test_it_restarts_without_limit_and_waits_for_neither_network_nor_clock(name):
    text = (UNITS / name).read_text()
    assert {"Restart=always", "StartLimitIntervalSec=0"} <= set(text.splitlines())
    assert "network-online" not in text
    assert "time-sync" not in text


def test_a_reload_needs_no_program_but_the_shell(tmp_path):
    [line] = re.findall("^ExecReload=(.*)", (UNITS / "perch.service").read_text(), re.MULTILINE)
    (tmp_path / "sh").symlink_to("/bin/sh")
    # Under nohup, a child would inherit that the signal is ignored.
    heed = partial(signal.signal, signal.SIGHUP, signal.SIG_DFL)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, preexec_fn=heed) as daemon:
        variables = {"PATH": str(tmp_path), "MAINPID": str(daemon.pid)}
        subprocess.run(shlex.split(line), env=variables, check=True)
        assert daemon.wait(60) == -signal.SIGHUP


def test_the_service_user_may_open_cameras_and_serial_ports(tmp_path):
    (tmp_path / "etc").mkdir()
    subprocess.run(["systemd-sysusers", f"--root={tmp_path}", UNITS / "perch.sysusers"], check=True)
    groups = [line.split(":") for line in (tmp_path / "etc/group").read_text().splitlines()]
    assert {name for name, *_, members in groups if members == "perch"} == {"video", "dialout"}
