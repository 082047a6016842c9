"""How far d50 moves with the light and the resolution, and how well a mixture is read.

./dev bench size_steadiness [METHOD]
"""

from collections.abc import Callable
from functools import partial
from itertools import groupby

import cv2
import numpy as np

from benchmarks.size_accuracy import SETS, group_of, pixels_of, read_sand
from benchmarks.size_speed import chosen_method
from edge.optics.frame import MAIN, Frame, Pixels
from edge.tasks.protocol import Measure
from edge.tasks.size.curve import PERCENTS, Curve
from edge.tasks.size.options import SizeOptions
from edge.training.dataset import read_dataset

GAMMA = 2.2


def relit(stops: Callable[[int], Pixels | float], photo: Pixels) -> Frame:
    """Light multiplies linear values. Highlights clip, as in a camera."""
    gain = np.reshape(2 ** (np.float32(stops(photo.shape[1])) / GAMMA), (-1, 1))
    return Frame(np.rint(photo * gain).clip(0, 255).astype(np.uint8), 1.0)


def halved(photo: Pixels) -> Frame:
    return Frame(cv2.resize(photo, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), 2.0)


CHANGES = {
    "a stop less": partial(relit, lambda _: -1),
    "a stop more": partial(relit, lambda _: 1),
    "gradient": partial(relit, partial(np.linspace, -1, 0.5)),
    "halved": halved,
}


def report_changes(name: str, measure: Measure, photos: list[Pixels]) -> None:
    """The mean and the largest move. Only `ok` readings claim a size, so only they count."""
    before = [measure({MAIN: Frame(photo, 1.0)}) for photo in photos]
    cells = []
    for change in CHANGES.values():
        pairs = zip(before, (measure({MAIN: change(photo)}) for photo in photos), strict=True)
        moves = [
            100 * abs(new.values["d50_mm"] / old.values["d50_mm"] - 1)
            for old, new in pairs
            if all(one.status == "ok" and one.values["d50_mm"] for one in (old, new))
        ]
        cells.append(f"{np.mean(moves):.1f}% / {max(moves):.1f}% ({len(moves)})")
    print(f"{f'{name} ({len(photos)})':<20}" + "".join(f"{cell:>22}" for cell in cells), flush=True)


def mixture_gap(measure: Measure, fine: Pixels, coarse: Pixels) -> float:
    """The widest gap, in points, between a half-and-half frame's curve and the mean of theirs."""
    middle = fine.shape[1] // 2
    photos = fine, coarse, np.hstack([fine[:, :middle], coarse[:, middle:]])
    curves: list[Curve] = [measure({MAIN: Frame(p, 1.0)}).detail.curve_mm for p in photos]
    one, other, mixed = (np.interp(np.concatenate(curves), c, PERCENTS) for c in curves)
    return float(np.abs(mixed - (one + other) / 2).max())


def main() -> None:
    measure = chosen_method(__doc__).load(None, SizeOptions())
    sand = [next(photos) for _, photos in groupby(read_sand(), group_of)]
    print(f"{'mean / most (ok)':<20}" + "".join(f"{name:>22}" for name in CHANGES))
    for name, samples in (
        ("gravel", read_dataset(SETS / "gravel-bar")),
        ("rock", read_dataset(SETS / "conveyor-rock")),
        ("sand", sand),
    ):
        report_changes(name, measure, list(map(pixels_of, samples)))
    for fine in sand:
        for coarse in sand:
            if 3.5 < float(coarse.cells["d50"]) / float(fine.cells["d50"]) < 4.5:
                gap = mixture_gap(measure, pixels_of(fine), pixels_of(coarse))
                print(f"half {fine.group}, half {coarse.group}: {gap:.1f} points off")


if __name__ == "__main__":
    main()
