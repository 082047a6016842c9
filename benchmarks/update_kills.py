"""Kills the daemon during updates, and checks that the old model or the new one goes on measuring.

python -m benchmarks.update_kills [KILLS]
"""

import itertools
import json
import random
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from edge.formats.bundles import Bundle, deliver
from tests.rigs.broker import wait_until
from tests.rigs.device import running_daemon, stored, write_config
from tests.rigs.updates import (
    Publisher,
    install,
    is_up,
    make_stock,
    over_socket,
    progress,
    reaches,
    send,
)

STEPS = ("receiving", "checking", "trial", "switching", "probation", "installed")
LEDGER = "data/updates/ledger.json"

# Given device.yaml, runs the daemon for a block and then ends it without warning.
Running = Callable[[Path], AbstractContextManager[object]]


@contextmanager
def killed_after(config: Path, running: Running = running_daemon) -> Iterator[Callable[[], str]]:
    """Runs the daemon for the block. Gives a function that waits for its first reading's model."""
    folder = config.parent
    last_seq = stored(folder)[-1]["seq"] if (folder / "data").exists() else 0

    def first_model() -> str:
        readings = wait_until(
            lambda: [r for r in stored(folder, kind="reading") if r["seq"] > last_seq]
        )
        assert readings[0]["status"] == "ok", readings[0]
        return str(readings[0]["model"]).split("@")[0]

    with running(config):
        yield first_model


def step_in(ledger: str) -> str:
    """The ledger on disk shows a step sooner than a reply could."""
    update = json.loads(ledger)["updates"]["bin"]
    assert update["state"] in STEPS, f"the update was {update['state']}: {update['error']}"
    return "switching" if update["switch"] and update["state"] == "trial" else update["state"]


def await_step(step: str, read_ledger: Callable[[], str], timeout_s: float = 60) -> None:
    wait_until(lambda: step_in(read_ledger()) in STEPS[STEPS.index(step) :], timeout_s, 0.002)


def kill_at_each_step(
    config: Path, bundle: Bundle, running: Running = running_daemon
) -> dict[str, str]:
    """By step, the model that measured first after the kill."""
    ask, models = over_socket(config.parent / "data"), []
    for step in (*STEPS, None):
        with killed_after(config, running) as first_model:
            if step in STEPS[:2]:
                wait_until(lambda: is_up(ask))
                first_model()
                list(itertools.islice(deliver(bundle, ask), 3 if step == "receiving" else None))
            models.append(first_model())
            if step:
                await_step(step, (config.parent / LEDGER).read_text)
    return dict(zip(STEPS, models[1:], strict=True))


def kill_at_random(folder: Path, kills: int) -> Counter[str]:
    """Two models take turns. Gives the states that the kills met."""
    make_stock(folder)
    publisher, ask = Publisher(folder), over_socket(folder / "data")
    stations = {"bin": "task: fill, every: 50ms, model: old.perch"}
    config = write_config(folder, stations, publisher.section)
    met: Counter[str] = Counter()
    chance = random.Random(0)
    for number in range(kills + 1):
        with killed_after(config) as first_model:
            assert first_model() in ("old", "better")
            wait_until(lambda: is_up(ask))
            if progress(ask, "bin"):
                assert reaches(ask, "bin")["state"] == "installed"
            if number < kills:
                send(publisher.model(folder / f"{('better', 'old')[number % 2]}.perch"), ask)
                await_step(STEPS[1 + number % (len(STEPS) - 1)], (folder / LEDGER).read_text)
                time.sleep(chance.uniform(0, 0.02))
        met[step_in((folder / LEDGER).read_text())] += number < kills
    assert {reading["status"] for reading in stored(folder, kind="reading")} == {"ok"}
    return met


def time_on_a_slow_timer(folder: Path) -> float:
    """Seconds from the offer to `installed`. `folder` holds the stock of models."""
    home = folder / "slow"
    publisher, ask = Publisher(home), over_socket(home / "data")
    stations = {"bin": "task: fill, every: 5min, model: ../old.perch"}
    camera = "{driver: folder, path: ../frames, loop: true}"
    with running_daemon(write_config(home, stations, publisher.section, camera)):
        wait_until(lambda: is_up(ask))
        began = time.monotonic()
        assert install(publisher.model(folder / "better.perch"), ask, "bin")["state"] == "installed"
        return time.monotonic() - began


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        states = kill_at_random(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 15)
        print(f"on a 5-minute timer, an update takes {time_on_a_slow_timer(Path(scratch)):.0f} s")
    print(f"{states.total()} kills, in {dict(states)}: every update ended installed")
    print("every reading was ok, by the old model or the new one")
