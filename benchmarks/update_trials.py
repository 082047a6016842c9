"""Which fill models a station lets through, on real photos that no model was taught on.

Each held-out photo stands for a bin that does not change during the trial: the hardest case.

python -m benchmarks.update_trials [BACKBONE]
"""

import random
import sys
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

from benchmarks.fill_common import public_sets, split
from edge.formats.bundles import split_model
from edge.formats.signatures import RefusedError
from edge.inference.model_file import write_model
from edge.station.equipment import load_station_instrument
from edge.station.observer import Observation
from edge.station.settings import settings_for
from edge.tasks.fill import TASK, FillOptions, backbone
from edge.tasks.protocol import FitOptions
from edge.training.fitting import fit_model
from edge.updates.candidate import Candidate
from edge.updates.scoring import score
from edge.updates.trial import try_out
from tests.rigs.updates import write_constant_model

SCENES = 10
# A trial waits while the camera cannot see.
UNSEEN = ("dark", "overexposed", "blurred", "blocked")
CANDIDATES = ("honest", "forty", "taught-forty", "shuffled")

# Every model sees the same frames and probes.
backbone.Backbone = backbone.FittingBackbone


def write_models(folder, taught, backbone_name):
    def labelled(labels):
        return [replace(s, cells={"label": x}) for s, x in zip(taught, labels, strict=True)]

    labels = [sample.cells["label"] for sample in taught]
    lessons = {
        "old": taught[::2],
        "honest": taught,
        "taught-forty": labelled([str(39 + n % 3) for n in range(len(taught))]),
        "shuffled": labelled(random.Random(0).sample(labels, len(labels))),
    }
    for name, samples in lessons.items():
        model = fit_model(TASK, None, samples, FitOptions(FillOptions(), backbone_name))
        write_model(model, folder / f"{name}.perch")
    write_constant_model(folder / "honest.perch", folder / "forty.perch")


def verdict(check, *arguments):
    try:
        check(*arguments)
    except RefusedError as why:
        return why.reason
    return "passed"


def still_station(settings, instrument, frames):
    seen = Observation(0, frames, instrument.measure(frames))
    equipment = SimpleNamespace(instrument=instrument)
    station = SimpleNamespace(settings=settings, equipment=equipment, glimpse=lambda _: seen)
    return lambda: station


def main(backbone_name):
    verdicts = defaultdict(Counter)
    bare = settings_for("fill")(task="fill", camera="hall", every=300)
    for title, samples in public_sets().items():
        taught, held_out = split(samples, max(1, len(samples) // 24))
        scenes = random.Random(0).sample(held_out, min(SCENES, len(held_out)))
        with TemporaryDirectory() as scratch:
            folder = Path(scratch)
            write_models(folder, taught, backbone_name)
            before, after = (split_model(folder / f"{name}.perch")[1] for name in ("old", "honest"))
            sent = sum(len(after[digest]) for digest in after.keys() - before.keys())
            print(f"{title}: {sent:,} of {sum(map(len, after.values())):,} bytes are sent")
            old = load_station_instrument(bare.model_copy(update={"model": folder / "old.perch"}))
            in_use = {"no model yet": load_station_instrument(bare), "beside a model": old}
            for name in CANDIDATES:
                new = Candidate("bin", bare, folder / f"{name}.perch")
                for case, instrument in in_use.items():
                    for scene in scenes:
                        station = still_station(bare, instrument, scene.read_frames())
                        if station().glimpse(0).measurement.reason not in UNSEEN:
                            verdicts[name, case][verdict(try_out, new, station, False)] += 1
                # The very photos that the old model was taught on: its best case.
                found = verdict(score, new, old, taught[::2], False, lambda: None)
                verdicts[name, "on labelled photos"][found] += 1
                new.close()
    for (name, case), counts in verdicts.items():
        print(f"{name:<13} {case:<19} {dict(counts.most_common())}")


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else None)
