"""A bin that fills once a day, in tiny photos, and a model of it that costs almost nothing."""

import subprocess

import numpy as np

from tests.conftest import PERCH
from tests.rigs.device import save_photos
from tests.rigs.scenes import clutter

CYCLE_S = 300
CYCLES_A_DAY = 86400 // CYCLE_S
SIZE = (96, 128)


def heap_at(level_pct):
    """The level is a tint, which leaves the view's landmarks alone."""
    pixels = clutter(size=SIZE)
    pixels[..., 0] = pixels[..., 0] // 2 + round(level_pct)
    return pixels


def teach(folder, photos, labels):
    """Leaves the photos in `labelled`, and gives the keys of a station with their model."""
    labelled = save_photos(folder / "labelled", photos)
    rows = "".join(f"{number:03}.png,{label}\n" for number, label in enumerate(labels))
    (labelled / "labels.csv").write_text(f"file,label\n{rows}")
    train = [PERCH, "train", "fill", labelled, "--backbone", "demo", "--out", folder / "bin.perch"]
    subprocess.run(train, check=True, capture_output=True)
    return "task: fill, model: bin.perch"


def make_heap(folder, cycles):
    """Leaves `frames`, in which it fills over so many cycles, and gives the station's keys."""
    save_photos(folder / "frames", map(heap_at, np.linspace(0, 100, cycles)))
    levels = range(0, 101, 5)
    return teach(folder, map(heap_at, levels), levels)
