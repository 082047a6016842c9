"""A station's view on real photos: unrelated ones in a row, and a fixed scene with faults."""

import logging
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.image_health import TRIALS
from edge.optics.frame import first_frame
from edge.training.dataset import read_dataset
from tests.conftest import PUBLIC_PHOTOS
from tests.rigs import faults
from tests.rigs.view import Watcher, middle_of

MOST_PLAYED = 150
SCENES = 8
STATION_TRIALS = {
    **{
        name: TRIALS[name] for name in ("-1 stop", "+1 stop", "x0.12", "x8", "blur 1%", "cover 50%")
    },
    "knock 1.5%": (None, partial(faults.knock, x=0.012, y=-0.009)),
    "shift 6%": ("moved", partial(faults.knock, x=0.06)),
    "shift 20%": ("moved", partial(faults.knock, x=-0.16, y=0.12)),
    "turn 10": ("moved", partial(faults.knock, x=0, degrees=10)),
}


def judge_set(folder: Path, scratch: Path) -> list[str]:
    samples = read_dataset(folder)[:MOST_PLAYED]
    photos = [first_frame(sample.read_frames()).pixels for sample in samples]
    cells = [folder.name]
    in_groups = sorted(range(len(samples)), key=lambda row: samples[row].group or "")
    for name, order in (("mixed", range(len(samples))), ("grouped", in_groups)):
        watcher = Watcher(scratch / name, mm_per_px=1)
        refused = Counter(watcher.reason(photos[row]) for row in order)
        del refused[None]
        cells.append(f"{refused.total()} of {len(photos)} {dict(refused) or ''}".strip())
    right: Counter[str] = Counter()
    errors = []
    for row, photo in enumerate(photos[:SCENES]):
        # A folder, because a live camera that merely loses its view would count as moved.
        watcher = Watcher(scratch / str(row), region=middle_of(photo) if row % 2 else None)
        for name, (due, alter) in STATION_TRIALS.items():
            for _ in range(3):
                watcher.see(faults.noisy(photo))
            sight = watcher.see(alter(photo))
            right[name] += sight.reason == due
            if name.startswith("knock") and row % 2:
                errors.append(abs(sight.values.get("knock_px", 0) - 0.015 * max(photo.shape)))
    shares = [f"{100 * right[name] / len(photos[:SCENES]):.0f}" for name in STATION_TRIALS]
    return [*cells, *shares, f"{np.median(errors):.2f}"]


def main() -> None:
    logging.disable()
    print("Photos refused when played in turn, then the percentage with the verdict due.")
    print(" | ".join(["set", "mixed", "by group", *STATION_TRIALS, "knock error, px"]))
    for task in ("fill", "size", "defect", "sort"):
        for folder in sorted((PUBLIC_PHOTOS / task).iterdir()):
            with tempfile.TemporaryDirectory() as scratch:
                print(" | ".join(judge_set(folder, Path(scratch))), flush=True)


if __name__ == "__main__":
    main()
