"""Data sets of any size, from public photos that are shifted and mirrored."""

import csv
from collections import defaultdict
from functools import cache
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np

from edge.optics.frame import MAIN, Frame, Pixels
from edge.optics.photos import encode_jpeg
from edge.tasks.sample import Sample
from edge.training.dataset import read_dataset
from tests.conftest import PUBLIC_PHOTOS

# Each task's set, and the labels that are drawn from it in turn.
SOURCES = {
    "fill": ("fill/rolloff-skips", ("0-40", "40-60", "60-80", "80-100")),
    "size": ("size/conveyor-rock", (None,)),
    "defect": ("defect/magnetic-tile", ("ok", "blowhole")),
    "sort": ("sort/eth-objects", ("apple", "car")),
}


def mirrored(pixels: Pixels, size: tuple[int, int], shift: int = 0) -> Pixels:
    """Cropped or mirrored to a width and height. Resizing would blur it and change its grain."""
    width, height = size
    pixels = pixels[shift : shift + height, shift : shift + width]
    below, beside = height - pixels.shape[0], width - pixels.shape[1]
    return cv2.copyMakeBorder(pixels, 0, below, 0, beside, cv2.BORDER_REFLECT)


def write_set(task: str, count: int, size: tuple[int, int], folder: Path, shift: int = 0) -> Path:
    """Sets with different shifts share no photo, so no cache can serve one from another."""
    folder.mkdir(parents=True)
    rows = []
    for number, sample in enumerate(_drawn(task, count)):
        rows.append({"file": f"{number}.jpg", **sample.cells, "group": sample.group})
        pixels = mirrored(sample.read_frames()[MAIN].pixels, size, shift)
        (folder / rows[-1]["file"]).write_bytes(encode_jpeg(Frame(pixels), quality=95))
        if sample.read_mask:
            rows[-1]["mask"] = f"{number}.mask.png"
            cv2.imwrite(folder / rows[-1]["mask"], _mask(sample.read_mask(), size, shift))
    with (folder / "labels.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(key for row in rows for key in row)))
        writer.writeheader()
        writer.writerows(rows)
    return folder


def _mask(mask: Pixels, size: tuple[int, int], shift: int) -> Pixels:
    """Each mirror image of a particle gets a number of its own."""
    height, width = mask[shift:, shift:].shape
    down, across = np.arange(size[1]) // height, np.arange(size[0]) // width
    copies = np.add.outer(down * (across.max() + 1), across).astype(np.uint16)
    numbers = np.unique(np.append(mask, 0), return_inverse=True)[1][:-1].reshape(mask.shape)
    whole = mirrored(numbers.astype(np.uint16), size, shift)
    return (whole + copies * np.uint16(numbers.max())) * (whole > 0)


@cache
def _drawn(task: str, count: int) -> list[Sample]:
    source, labels = SOURCES[task]
    samples, by_label = read_dataset(PUBLIC_PHOTOS / source), defaultdict(list)
    for place in np.random.RandomState(11).permutation(len(samples)):
        by_label[samples[place].cells.get("label")].append(samples[place])
    pools = [cycle(by_label[label]) for label in labels]
    return [next(pool) for pool in islice(cycle(pools), count)]
