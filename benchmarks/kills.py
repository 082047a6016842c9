"""Kills the daemon, the broker and the fleet service at random moments, and counts the records.

The broker keeps nothing over a kill, so the fleet must find its gaps and ask for them.
For a shorter run, give the number of the daemon's kills.
"""

import multiprocessing
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from edge.cli import main as perch
from edge.store.reader import read_records, read_span
from tests.conftest import PERCH
from tests.rigs.broker import wait_until
from tests.rigs.trial import HEADING, PATIENCE_S, Count, Trial

STATIONS = dict.fromkeys(("left", "right"), "task: fill, every: 20ms")
# Imports are most of a start, and touch no data. So most daemons are forked with theirs done.
FRESH_EVERY = 20
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["tests.rigs.trial", "tests.rigs.warm"])


class Outcome(NamedTuple):
    count: Count
    # Kills of the daemon, by whether it had committed anything since its start.
    moments: Counter[str]
    # Records that were on the disk after a kill, and were later gone or different.
    vanished: int
    without_photo: int
    stray_files: int


def _run(config: Path) -> None:
    os.dup2(os.open(config.with_name("daemon.log"), os.O_WRONLY | os.O_APPEND | os.O_CREAT), 2)
    perch(["run", "--config", str(config)])


class Life:
    """One daemon, from its start to its kill."""

    def __init__(self, trial: Trial, is_fresh: bool) -> None:
        self._trial = trial
        self._first_seq = read_span(trial.data).last_seq + 1
        self._began = time.monotonic()
        if is_fresh:
            with (trial.unit / "daemon.log").open("a") as log:
                process = subprocess.Popen([PERCH, "run", "--config", trial.config], stderr=log)
            self._kill, self._wait = process.kill, process.wait
        else:
            fork = _FORKS.Process(target=_run, args=(trial.config,))
            fork.start()
            self._kill, self._wait = fork.kill, lambda: fork.join() or fork.exitcode

    def wait_for_a_commit(self) -> float:
        """Gives how long the start took."""
        data = self._trial.data
        wait_until(lambda: read_span(data).last_seq >= self._first_seq, PATIENCE_S, every_s=0.02)
        return time.monotonic() - self._began

    def end(self) -> list[str]:
        """Gives the records that it has left."""
        self._kill()
        assert self._wait() == -9, (self._trial.unit / "daemon.log").read_text()
        return list(read_records(self._trial.data, from_seq=self._first_seq))


def kill_at_random(trial: Trial, victims: list[str], chance: random.Random) -> Outcome:
    trial.configure(STATIONS, mqtt="heartbeat: 200ms, max_rate: 0")
    trial.start_fleet()
    seen, moments, start_s = set(), Counter(), {False: 0.1, True: 1.0}
    for number, victim in enumerate(victims, 1):
        life = Life(trial, is_fresh := number % FRESH_EVERY == 0)
        try:
            # The first kills meet the making of the database.
            if victim == "daemon" and (chance.random() < 0.3 or number <= len(victims) // 50):
                time.sleep(chance.uniform(0, start_s[is_fresh]))
            else:
                start_s[is_fresh] = life.wait_for_a_commit()
                # Some live long enough to save their acknowledgements.
                time.sleep(chance.expovariate(1 / 0.15))
            if victim == "broker":
                trial.broker.kill()
                trial.broker.start()
            elif victim == "fleet":
                trial.kill_fleet()
                trial.start_fleet()
        finally:
            left = life.end()
        seen.update(left)
        if victim == "daemon":
            moments["at work" if left else "starting"] += 1
    trial.start()
    trial.measure(1)
    trial.log.append((trial.unit / "daemon.log").read_text())
    count = trial.count(600)
    trial.stop()
    vanished = seen.difference(read_records(trial.data))
    return Outcome(count, moments, len(vanished), *trial.unmatched_photos())


def main() -> None:
    chance = random.Random()
    kills = int(sys.argv[1]) if sys.argv[1:] else 1000
    victims = ["daemon"] * kills + ["broker"] * (kills // 25) + ["fleet"] * (kills // 200)
    chance.shuffle(victims)
    with tempfile.TemporaryDirectory() as name, Trial(Path(name)) as trial:
        outcome = kill_at_random(trial, victims, chance)
        counters = dict(trial.at_fleet("SELECT name, total FROM counters"))
    print(HEADING, outcome.count.row(f"Kills: {Counter(victims)}"), outcome, counters, sep="\n")
    sys.exit(not outcome.count.is_whole or any(outcome[2:]))


if __name__ == "__main__":
    main()
