"""The bytes that a day of readings writes to the disk, at the defaults and with real photos."""

import csv
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.daemon import SKIPS, as_frame
from tests.rigs.clock import Clock
from tests.rigs.heap import CYCLE_S, CYCLES_A_DAY, teach
from tests.rigs.trial import Trial

READINGS = 48
# Acknowledgements are saved after half a second, in a commit of their own.
_PAUSE_S = 0.7


def _written_a_day(trial: Trial, clock: Clock) -> tuple[float, float]:
    """In MB: all that was written, and the evidence photos among that."""
    daemon, photos = psutil.Process(trial.daemon.pid), 0
    before = daemon.io_counters().write_bytes
    for _ in range(READINGS):
        clock.let_pass(CYCLE_S)
        record = trial.tell("trigger", station="bin")["record"]
        assert record["status"] != "invalid", record
        photos += (trial.data / record["photo"]).stat().st_size if record["photo"] else 0
        time.sleep(_PAUSE_S)
    scale = CYCLES_A_DAY / READINGS / 1e6
    return (daemon.io_counters().write_bytes - before) * scale, photos * scale


def main() -> None:
    print("| Storage | Written a day | Of which photos |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as name, Trial(Path(name)) as trial:
        clock = Clock(trial.folder)
        rows = list(csv.DictReader((SKIPS / "labels.csv").read_text().splitlines()))[:12]
        frames = [as_frame(SKIPS / row["file"]) for row in rows]
        keys = teach(trial.unit, frames, [row["label"] for row in rows])
        (trial.unit / "frames").symlink_to("labelled")
        stations = {"bin": f"{keys}, trigger: command"}
        for title, more in (("The defaults", ""), ("No photos", "storage: {photo_quota: 0MB}")):
            trial.configure(stations, mqtt="", more=more)
            trial.start(clock.environment)
            _written_a_day(trial, clock)
            # From now on one photo expires for each that is made.
            clock.let_pass(14 * 86400 - READINGS * CYCLE_S)
            print("| {} | {:.1f} MB | {:.1f} MB |".format(title, *_written_a_day(trial, clock)))
            trial.stop()


if __name__ == "__main__":
    main()
