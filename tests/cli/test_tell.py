import json
import threading
from contextlib import closing

import pytest

from edge.control import Control, tell
from tests.rigs.broker import wait_until
from tests.rigs.device import pebbles, running_daemon, save_photos, stored, write_config


@pytest.fixture
def config(tmp_path):
    folder = tmp_path / ("a folder whose path is too long for a socket " * 3)
    save_photos(folder / "frames", [pebbles()])
    return write_config(folder, {"bin": "task: fill, every: 1h"})


def test_a_trigger_takes_a_reading_now(perch, config):
    with running_daemon(config):
        wait_until(lambda: stored(config.parent))
        told = perch("tell", "trigger", "--station", "bin", "--config", config, "--json")
        for_people = perch("tell", "trigger", "--station", "bin", "--config", config)
        unaddressed = perch("tell", "trigger", "--config", config)
        misspelt = perch("tell", "triger", "--config", config)
    assert json.loads(told.stdout)["record"] == stored(config.parent, kind="reading")[1]
    assert for_people.stdout.endswith("  bin  invalid (no_model)\n")
    assert (unaddressed.returncode, misspelt.returncode) == (2, 2)
    assert "needs a 'station', one of: bin" in unaddressed.stderr
    assert "the nearest is 'trigger'" in misspelt.stderr

    after_the_kill = perch("tell", "trigger", "--config", config)
    assert after_the_kill.returncode == 1
    assert "no daemon runs here" in after_the_kill.stderr


def test_commands_in_turn_start_few_threads(tmp_path):
    threads = set()

    def obey(_):
        threads.add(threading.current_thread())
        return {}

    with closing(Control(tmp_path, obey)):
        for _ in range(200):
            tell(tmp_path, {"command": "count"})
    assert len(threads) <= 32
