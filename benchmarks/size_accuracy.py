"""Mean d50 error of a size method on the public photos, on groups that its fit never saw.

./dev bench size_accuracy [METHOD]
"""

import argparse
from pathlib import Path

from edge.optics.geometry import Geometry
from edge.tasks.protocol import FitOptions, Method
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


def group_of(sample: Sample) -> str:
    return sample.group or sample.file


def report(name: str, method: Method, rounds: list[tuple[list[Sample], list[Sample]]]) -> None:
    """Each round fits on its first samples, if it has any, and measures the others."""
    options = SizeOptions()
    results = []
    for fitted, left_out in rounds:
        measure = method.load(method.fit(fitted, FitOptions(options)) if fitted else None, options)
        results += [(sample, measure(sample.read_frames())) for sample in left_out]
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("method", nargs="?", choices=TASK.methods, default=default_method(TASK))
    method = find_method(TASK, parser.parse_args().method)
    sand = read_sand()

    print(f"{'set':<44}{'d50 error':>9}{'photos':>8}{'uncertain':>11}{'refused':>9}")
    for name in ("gravel-bar", "conveyor-rock"):
        # Masks are compared in pixels.
        samples = read_dataset(SETS / name, Geometry(mm_per_px=1.0))
        if not method.NEEDS_MODEL:
            report(f"{name}, no labels", method, [([], samples)])
        groups = sorted({group_of(sample) for sample in samples})
        report(f"{name}, a group left out", method, leaving_out(samples, groups))

    finest, *inner, coarsest = dict.fromkeys(map(group_of, sand))
    report("sieved-sand, an inner fraction left out", method, leaving_out(sand, inner))
    report("sieved-sand, an outer fraction left out", method, leaving_out(sand, [finest, coarsest]))


if __name__ == "__main__":
    main()
