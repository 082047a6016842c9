"""The bytes that a day of readings writes to the disk, at the defaults and with real photos."""

import csv
import tempfile
from pathlib import Path

import cv2

from benchmarks.collages import mirrored
from tests.conftest import PUBLIC_PHOTOS
from tests.rigs.clock import Clock
from tests.rigs.heap import CYCLE_S, teach
from tests.rigs.trial import Trial
from tests.rigs.usage import written_a_day

READINGS = 48
SKIPS = PUBLIC_PHOTOS / "fill/rolloff-skips"


def main() -> None:
    print("| Storage | Written a day | Of which photos |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as name, Trial(Path(name)) as trial:
        clock = Clock(trial.folder)
        rows = list(csv.DictReader((SKIPS / "labels.csv").read_text().splitlines()))[:12]
        frames = [mirrored(cv2.imread(SKIPS / row["file"]), (1600, 1200)) for row in rows]
        keys = teach(trial.unit, frames, [row["label"] for row in rows])
        (trial.unit / "frames").symlink_to("labelled")
        stations = {"bin": f"{keys}, trigger: command"}
        for title, more in (("The defaults", ""), ("No photos", "storage: {photo_quota: 0MB}")):
            trial.configure(stations, mqtt="", more=more)
            trial.start(clock.environment)
            written_a_day(trial, clock, READINGS)
            # From now on one photo expires for each that is made.
            clock.let_pass(14 * 86400 - READINGS * CYCLE_S)
            written_mb, photos_mb = written_a_day(trial, clock, READINGS)
            print(f"| {title} | {written_mb:.1f} MB | {photos_mb:.1f} MB |")
            trial.stop()


if __name__ == "__main__":
    main()
