import subprocess
import sys

import pytest

from benchmarks.update_kills import STEPS, kill_at_each_step
from edge.updates.recovery import MOST_CRASHES
from tests.rigs.broker import wait_until
from tests.rigs.updates import is_up, progress, send

# The daemon, in which the model `better` ends the process when it is loaded, as native code can.
CRASHING = """
import os, sys
from edge.cli import main
from edge.station import equipment

load = equipment.load_station_instrument
def crashing(settings):
    on_trial = sys._getframe(1).f_globals["__name__"].endswith("candidate")
    if settings.model.stem == "better" and on_trial == (sys.argv[1] == "on trial"):
        os._exit(139)
    return load(settings)
equipment.load_station_instrument = crashing
main(["run", "--config", sys.argv[2]])
"""


def test_a_kill_at_each_step_leaves_a_working_model(unit):
    unit.configure("every: 100ms, model: old.perch")
    survivors = kill_at_each_step(unit.config, unit.model("better"))
    assert list(survivors) == list(STEPS)
    assert (survivors["receiving"], survivors["installed"]) == ("old", "better")
    assert {(r["model"].split("@")[0], r["status"]) for r in unit.readings()} == {
        ("old", "ok"),
        ("better", "ok"),
    }
    assert {state for state, _ in unit.outcomes()} == {"trial", "probation", "installed"}


@pytest.mark.parametrize("when", ["on trial", "in use"])
def test_a_model_that_crashes_the_daemon_is_given_up(unit, when):
    before = unit.configure().config.read_text()
    for start in range(MOST_CRASHES):
        with subprocess.Popen([sys.executable, "-c", CRASHING, when, unit.config]) as daemon:
            try:
                if start == 0:
                    wait_until(lambda: is_up(unit.ask))
                    send(unit.model("better"), unit.ask)
                assert daemon.wait(60) == 139
            finally:
                daemon.kill()
    assert unit.start().measures_with() == "old"
    assert progress(unit.ask, "bin")["reason"] == "crashed"
    assert unit.config.read_text() == before
