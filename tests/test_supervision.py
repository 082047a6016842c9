import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest

from tests.rigs.arm import wait_for
from tests.rigs.device import save_photos, stored, write_config

# The real daemon, in which a cycle hangs while the file `hang` exists, and is soon overdue.
HANGING = """
import pathlib, time
from edge.cli import main
from edge.station.station import Station

cycle = Station._cycle

def hanging(station, cue):
    while pathlib.Path("hang").exists():
        station.pulse.waits(-3600)
        time.sleep(0.01)
    return cycle(station, cue)

Station._cycle = hanging
main()
"""
# As with pylon's signals on a busy machine, the main thread is held for longer than it would wait.
INTERRUPTED = """
import signal, time
from edge.cli import main

signal.signal(signal.SIGUSR1, lambda *_: time.sleep(1.2))
main()
"""
WITHOUT_THE_EXTRA = "import sys; sys.modules['systemd'] = None; from edge.cli import main; main()"
STATIONS = {
    "busy": "task: fill, every: 200ms",
    "waiting": "task: fill, every: 1h",
}


@pytest.fixture
def config(tmp_path):
    save_photos(tmp_path / "frames", [np.zeros((120, 160), np.uint8)])
    return write_config(tmp_path, STATIONS)


@contextmanager
def supervised(config, program, *arguments):
    """The daemon, and a function that gives the next thing it tells systemd."""
    address = f"@perch-test-{os.urandom(8).hex()}"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(address.replace("@", "\0"))
        systemd.settimeout(90)
        with subprocess.Popen(
            [sys.executable, "-c", program, "run", "--config", config, *arguments],
            cwd=config.parent,
            env={**os.environ, "NOTIFY_SOCKET": address, "JOURNAL_STREAM": "1:2"},
            stderr=subprocess.PIPE,
            text=True,
        ) as daemon:
            try:
                yield daemon, lambda: systemd.recv(4096).decode()
            finally:
                daemon.kill()


def test_the_watchdog_is_fed_only_while_the_stations_make_progress(config):
    folder = config.parent
    with supervised(config, HANGING) as (daemon, told):
        assert told() == "READY=1"
        wait_for(lambda: stored(folder, station="waiting", kind="reading"))
        assert [told(), told(), told()] == ["STATUS=no station is stalled", *["WATCHDOG=1"] * 2]
        assert {reading["status"] for reading in stored(folder, kind="reading")} == {"invalid"}

        (folder / "hang").touch()
        while (word := told()) == "WATCHDOG=1":
            pass
        assert word == "STATUS=stalled: busy"
        (folder / "hang").unlink()
        # Food for the watchdog would have come right after that status, and so before this one.
        assert [told(), told()] == ["STATUS=no station is stalled", "WATCHDOG=1"]

        daemon.terminate()
        assert "STOPPING=1" in iter(told, None)
        assert daemon.wait(60) == 0
        # The inherited JOURNAL_STREAM names another stream, so the log stays here.
        assert "stalled: busy" in daemon.stderr.read()


def test_a_signal_that_holds_up_the_main_thread_does_not_end_the_feeding(config):
    with supervised(config, INTERRUPTED) as (daemon, told):
        assert "WATCHDOG=1" in iter(told, None)
        for _ in range(2):
            daemon.send_signal(signal.SIGUSR1)
            assert told() == "WATCHDOG=1"


def test_without_the_extra_it_measures_and_says_what_systemd_lacks(config):
    with supervised(config, WITHOUT_THE_EXTRA, "--cycles", "1") as (daemon, _):
        assert "the extra 'systemd'" in daemon.stderr.read()
        assert daemon.wait(60) == 0
    assert len(stored(config.parent, kind="reading")) == 2
