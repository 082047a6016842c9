"""The daemon behind a link or a broker that fails. Name trials to run only those."""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from tests.rigs.broker import Broker, wait_until
from tests.rigs.clock import Clock
from tests.rigs.enrolled import EnrolledFleet
from tests.rigs.heap import CYCLES_A_DAY
from tests.rigs.trial import HEADING, PATIENCE_S, Count, Trial
from tests.rigs.wire import Wire

_OFFLINE_DAYS = 30
_ALLOW_ALL = "topic readwrite perch/#\n"
_NO_RECORDS = f"{_ALLOW_ALL}topic deny perch/+/+/records/#\n"


def offline(folder: Path, cycles: int = CYCLES_A_DAY) -> Count:
    """For 30 days of so many cycles, with a kill halfway. It drains at the default rate."""
    with Trial(folder) as trial, Wire(trial.broker.port) as wire:
        clock = Clock(folder)
        clock.set(clock.now() - _OFFLINE_DAYS * 86400)
        trial.configure({"bin": "task: fill, trigger: command"}, url=wire.url, mqtt="")
        trial.start_fleet()
        wire.is_up = False
        for _ in range(2):
            trial.kill()
            trial.start(clock.environment)
            for _ in range(_OFFLINE_DAYS // 2 * cycles):
                clock.let_pass(86400 // cycles)
                trial.tell("trigger", station="bin")
        assert trial.status()["sent_seq"] == 0
        wire.is_up = True
        trial.wait_for(lambda status: status["link"]["connected"])
        print(f"The drain took {trial.wait_until_sent(600):.0f} s", file=sys.stderr)
        count = trial.count()
        readings = trial.at_fleet("SELECT seq FROM records WHERE event IS NULL ORDER BY id")
        assert len(readings) == _OFFLINE_DAYS * cycles
        assert readings == sorted(readings)
        return count


def flaky(folder: Path, drops: int = 50, lossy_readings: int = 300) -> Count:
    with Trial(folder) as trial, Wire(trial.broker.port) as wire:
        trial.configure(url=wire.url)
        trial.start_fleet()
        trial.start()
        for number in range(drops):
            trial.wait_until_sent()
            trial.measure(2)
            wire.drop()
            # The wait between two tries would grow to half a minute.
            if number % 3 == 2:
                trial.tell("diagnose")
        wire.loss = 0.1
        trial.measure(lossy_readings)
        wait_until(lambda: wire.lost_packets and wire.connections > drops, PATIENCE_S)
        wire.loss = 0
        return trial.count()


def _with_a_stall(folder: Path, *, only_answers: bool) -> Count:
    with Trial(folder) as trial, Wire(trial.broker.port) as wire:
        trial.configure({"bin": "task: fill, every: 500ms"}, url=wire.url)
        trial.start_fleet()
        trial.start()
        trial.measure(2)
        trial.wait_until_sent()
        wire.stall(only_answers=only_answers)
        trial.measure(2)
        print(f"The stall was given up after {trial.wait_until_sent():.0f} s", file=sys.stderr)
        assert wire.connections == 2
        # MQTT's keep-alive would notice too, but only after a minute.
        assert "stopped acknowledging" in "".join(trial.log)
        return trial.count()


def stalled(folder: Path) -> Count:
    """The connection stays open, and carries nothing in either direction."""
    return _with_a_stall(folder, only_answers=False)


def unanswered(folder: Path) -> Count:
    """Records arrive, but their acknowledgements do not, so the fleet gets them twice."""
    return _with_a_stall(folder, only_answers=True)


def _with_records_denied(folder: Path, protocol: str, readings: int) -> Count:
    with Trial(folder, Broker(folder / "broker", acl=_ALLOW_ALL)) as trial:
        trial.configure(mqtt=f"heartbeat: 500ms, max_rate: 0, protocol: '{protocol}'")
        trial.start_fleet()
        trial.start()
        trial.measure(2)
        trial.wait_until_sent()
        trial.broker.set_acl(_NO_RECORDS)
        status = trial.measure(readings)
        wait_until(lambda: "backlog" in trial.concerns(), PATIENCE_S, every_s=0.3)
        [(received,)] = trial.at_fleet("SELECT count(*) FROM records")
        assert received < status["last_seq"]
        # Only MQTT 5 can tell the unit.
        assert (trial.status()["sent_seq"] > received) == (protocol != "5")
        trial.broker.set_acl(_ALLOW_ALL)
        return trial.count()


def refusing(folder: Path, readings: int = 300) -> Count:
    return _with_records_denied(folder, "5", readings)


def discarding(folder: Path, readings: int = 300) -> Count:
    """On MQTT 3.1.1, Mosquitto acknowledges what its ACL denies."""
    return _with_records_denied(folder, "3.1.1", readings)


def expired(folder: Path, readings: int = 300) -> Count:
    """The certificate runs out while the fleet service, which renews it, is away."""
    fleet = EnrolledFleet(folder)
    with Trial(folder, fleet.broker, ("--home", fleet.home.folder)) as trial:
        trial.configure()
        trial.change({("mqtt",): None})
        fleet.home.settings = fleet.home.settings.model_copy(update={"certificate_life": 1})
        fleet.enrol("press-3", folder=trial.unit)
        time.sleep(2)
        trial.start()
        status = trial.measure(readings)
        assert status["sent_seq"] == 0
        assert "certificate verify failed" in trial.broker.log()
        trial.start_fleet()
        print(f"It was sending after {trial.wait_until_sent(900):.0f} s", file=sys.stderr)
        return trial.count()


TRIALS: dict[str, Callable[[Path], Count]] = {
    trial.__name__: trial
    for trial in (offline, flaky, stalled, unanswered, refusing, discarding, expired)
}


def main() -> None:
    print(HEADING)
    counts = []
    for name in sys.argv[1:] or TRIALS:
        with tempfile.TemporaryDirectory() as folder:
            counts.append(TRIALS[name](Path(folder)))
        print(counts[-1].row(name), flush=True)
    sys.exit(not all(count.is_whole for count in counts))


if __name__ == "__main__":
    main()
