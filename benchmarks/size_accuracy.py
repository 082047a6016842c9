"""Mean d50 error of a size method on the public photos, on groups that its fit never saw.

./dev bench size_accuracy [METHOD]
"""

import argparse
from itertools import compress
from pathlib import Path

import cv2

from edge.optics.frame import MAIN, Frame
from edge.optics.geometry import Geometry
from edge.tasks.folds import grouped_folds
from edge.tasks.protocol import FitOptions, Measurement, Method
from edge.tasks.registry import default_method, find_method
from edge.tasks.sample import Sample
from edge.tasks.size import TASK
from edge.tasks.size.options import SizeOptions
from edge.training.dataset import read_dataset

SETS = Path(__file__).parents[2] / "shared" / "data" / "size"


def read_sand() -> list[Sample]:
    """From fine to coarse."""
    if not SETS.is_dir():
        raise SystemExit("this benchmark needs the public photos in ../shared/data")
    return sorted(read_dataset(SETS / "sieved-sand"), key=lambda s: float(s.cells["d50"]))


def mirrored_to(sample: Sample, height: int, width: int) -> Frame:
    """Mirroring keeps the grain of the material, which resizing would change."""
    pixels = sample.read_frames()[MAIN].pixels[:height, :width]
    below, beside = height - pixels.shape[0], width - pixels.shape[1]
    return Frame(cv2.copyMakeBorder(pixels, 0, below, 0, beside, cv2.BORDER_REFLECT), 1.0)


def group_of(sample: Sample) -> str:
    return sample.group or sample.file


def report(name: str, method: Method, rounds: list[tuple[list[Sample], list[Sample]]]) -> None:
    """Each round fits on its first samples, if it has any, and measures the others."""
    options = SizeOptions()
    results = []
    for fitted, left_out in rounds:
        measure = method.load(method.fit(fitted, FitOptions(options)) if fitted else None, options)
        results += [(sample, measure(sample.read_frames())) for sample in left_out]
    print_errors(name, results)
    if clean := [
        pair for pair in results if name.startswith("conveyor") and not outlines_belt(pair[0])
    ]:
        print_errors("  without the masks that outline the belt", clean)


def outlines_belt(sample: Sample) -> bool:
    """Some of the rock's masks give the green belt a number, as if it were a rock."""
    pixels, mask = sample.read_frames()[MAIN].pixels.astype(int), sample.read_mask()
    return bool(((pixels[..., 1] > pixels[..., 0] + 8) & (mask > 0)).mean() > 0.05)


def print_errors(name: str, results: list[tuple[Sample, Measurement]]) -> None:
    samples, measured = zip(*(pair for pair in results if pair[1].values), strict=True)
    print(
        f"{name:<44}{TASK.score(samples, measured)['d50_error_pct']:>8.1f}%{len(results):>8}"
        f"{sum(m.status == 'uncertain' for m in measured):>11}{len(results) - len(measured):>9}",
        flush=True,
    )


def leaving_out(
    samples: list[Sample], groups: list[str]
) -> list[tuple[list[Sample], list[Sample]]]:
    return [
        ([s for s in samples if group_of(s) != group], [s for s in samples if group_of(s) == group])
        for group in groups
    ]


def chosen_method(description: str | None) -> Method:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("method", nargs="?", choices=TASK.methods, default=default_method(TASK))
    return find_method(TASK, parser.parse_args().method)


def main() -> None:
    method = chosen_method(__doc__)
    sand = read_sand()

    print(f"{'set':<44}{'d50 error':>9}{'photos':>8}{'uncertain':>11}{'refused':>9}")
    for name in ("gravel-bar", "conveyor-rock"):
        # Masks are compared in pixels.
        samples = read_dataset(SETS / name, Geometry(mm_per_px=1.0))
        if not method.NEEDS_MODEL:
            report(f"{name}, no labels", method, [([], samples)])
        rounds = [
            (list(compress(samples, ~out)), list(compress(samples, out)))
            for out in grouped_folds(samples, 5)
        ]
        report(f"{name}, groups left out", method, rounds)

    if method.NEEDS_MODEL:
        # It learns from masks, and the sand has none.
        return
    finest, *inner, coarsest = dict.fromkeys(map(group_of, sand))
    report("sieved-sand, an inner fraction left out", method, leaving_out(sand, inner))
    report("sieved-sand, an outer fraction left out", method, leaving_out(sand, [finest, coarsest]))


if __name__ == "__main__":
    main()
