"""A trial's daemon with all its parts, and a check that each of them works."""

import json
import os
import subprocess
from pathlib import Path

import edge
from edge.provision.console import ConsoleFiles
from tests.conftest import PERCH
from tests.rigs.broker import free_port, wait_until
from tests.rigs.console import PASSWORD, logged_in
from tests.rigs.device import pebbles, save_photos
from tests.rigs.disk import mount
from tests.rigs.plant import read_floats
from tests.rigs.trial import BIN, PATIENCE_S
from tests.rigs.updates import Publisher


class WholeUnit:
    """Its program is on a read-only disk, so it needs mounts of its own.

    The quick form has no size station to compile, and runs none of the commands.
    """

    def __init__(self, trial, is_quick):
        self.trial, self._is_quick = trial, is_quick
        self.readings = 3 if is_quick else 10
        self._modbus, self._console = free_port(), free_port()
        save_photos(trial.unit / "frames", [pebbles()])
        ConsoleFiles(trial.data).set_password(PASSWORD)
        belt = {} if is_quick else {"belt": "task: size, mm_per_px: 1, every: 300ms"}
        more = f"modbus: {{listen: {self._modbus}}}\nconsole: {{listen: {self._console}}}\n"
        more += f"storage: {{keep_free: 24MB}}\n{Publisher(trial.folder).section}"
        trial.configure(BIN | belt, more=more)
        package = Path(edge.__file__).parent
        mount("-o", "bind,ro", package, package)
        trial.start_fleet()

    def start(self, *, compiling=False):
        """With `compiling`, its cache is empty and on the unit's disk. Otherwise it is shared."""
        cache = (self.trial.unit if compiling else self.trial.folder.parent) / "cache"
        self.trial.start(os.environ | dict.fromkeys(("NUMBA_CACHE_DIR", "XDG_CACHE_HOME"), cache))
        self.trial.wait_for(lambda status: status["console"])

    def goes_on(self, *, ailing):
        """`ailing` is whether the unit must report a problem with its disk."""
        trial = self.trial
        status = trial.measure(self.readings)
        assert {one["reason"] for one in status["stations"].values()} <= {None, "no_model"}, status
        assert status["settings_problem"] is None
        assert "updates" in trial.tell("progress")
        registers = read_floats(self._modbus, 0, 10)
        trial.measure(1)
        assert read_floats(self._modbus, 0, 10) != registers
        with logged_in(f"http://127.0.0.1:{self._console}") as console:
            for page in ("/", "/health", "/stations/bin", "/records.csv"):
                console.get(page).raise_for_status()
        wait_until(lambda: ("disk" in trial.concerns()) == ailing, PATIENCE_S, every_s=0.3)
        if not self._is_quick:
            assert self._perch("status", "--json")[0]["device"] == "press-3"
            assert self._perch("records", "--json")
            findings = trial.tell("diagnose")["findings"]
            [disk] = (finding for finding in findings if finding["check"] == "disk")
            assert (disk["state"] != "ok") == ailing, disk
            assert self._perch("doctor", "--json")

    def _perch(self, *words):
        command = [PERCH, *words, "--config", self.trial.config]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        assert "Traceback" not in result.stderr, result.stderr
        return [json.loads(line) for line in result.stdout.splitlines()]
