"""Mean d50 error of each size method on the public photos, on groups that its fit never saw.

Name any of gravel, rock and sand to run only those.
"""

from collections import Counter
from itertools import compress

from benchmarks.collages import mirrored
from benchmarks.tables import row, run_parts, table
from edge.optics.frame import MAIN, Frame, Pixels
from edge.optics.geometry import Geometry
from edge.tasks.folds import grouped_folds
from edge.tasks.protocol import FitOptions, Measurement, Method
from edge.tasks.registry import find_method
from edge.tasks.sample import Sample
from edge.tasks.size import TASK
from edge.tasks.size.options import SizeOptions
from edge.training.dataset import read_dataset
from tests.conftest import PUBLIC_PHOTOS

SETS = PUBLIC_PHOTOS / "size"

# The samples to fit on, if any, and those to measure.
Rounds = list[tuple[list[Sample], list[Sample]]]
Results = list[tuple[Sample, Measurement]]


def read_sand() -> list[Sample]:
    """From fine to coarse."""
    if not SETS.is_dir():
        raise SystemExit("this benchmark needs the public photos in ../shared/data")
    return sorted(read_dataset(SETS / "sieved-sand"), key=lambda s: float(s.cells["d50"]))


def pixels_of(sample: Sample) -> Pixels:
    return sample.read_frames()[MAIN].pixels


def mirrored_to(sample: Sample, height: int, width: int) -> Frame:
    return Frame(mirrored(pixels_of(sample), (width, height)), 1.0)


def group_of(sample: Sample) -> str:
    return sample.group or sample.file


def measured(method: Method, rounds: Rounds) -> Results:
    """Empty where the method lacks the masks that it needs."""
    if method.NEEDS_MODEL and not all(fitted and fitted[0].read_mask for fitted, _ in rounds):
        return []
    options = SizeOptions()
    results = []
    for fitted, left_out in rounds:
        measure = method.load(method.fit(fitted, FitOptions(options)) if fitted else None, options)
        results += [(sample, measure(sample.read_frames())) for sample in left_out]
    return results


def report(title: str, rounds: Rounds) -> list[Results]:
    by_method = [measured(find_method(TASK, name), rounds) for name in TASK.methods]
    print_errors(title, by_method)
    return by_method


def outlines_belt(sample: Sample) -> bool:
    """Some of the rock's masks give the green belt a number, as if it were a rock."""
    pixels, mask = pixels_of(sample).astype(int), sample.read_mask()
    return bool(((pixels[..., 1] > pixels[..., 0] + 8) & (mask > 0)).mean() > 0.05)


def print_errors(title: str, by_method: list[Results]) -> None:
    row(title, len(by_method[0]), *(error_of(results) if results else "" for results in by_method))


def error_of(results: Results) -> str:
    samples, found = zip(*(pair for pair in results if pair[1].values), strict=True)
    others = Counter(each.status for _, each in results if each.status != "ok")
    counts = "".join(f", {count} `{status}`" for status, count in others.items())
    return f"{TASK.score(samples, found)['d50_error_pct']:.1f}%{counts}"


def leaving_out(samples: list[Sample], groups: list[str]) -> Rounds:
    return [
        ([s for s in samples if group_of(s) != group], [s for s in samples if group_of(s) == group])
        for group in groups
    ]


def on_masks(title: str, name: str) -> list[Results]:
    # Masks are compared in pixels.
    samples = read_dataset(SETS / name, Geometry(mm_per_px=1.0))
    report(f"{title}, no labels", [([], samples)])
    rounds = [
        (list(compress(samples, ~out)), list(compress(samples, out)))
        for out in grouped_folds(samples, 5)
    ]
    return report(f"{title}, trained on masks", rounds)


def gravel() -> None:
    on_masks("River gravel", "gravel-bar")


def rock() -> None:
    by_method = on_masks("Crushed rock on a belt", "conveyor-rock")
    print_errors(
        "The same, scored on the masks that do not outline the belt",
        [[pair for pair in results if not outlines_belt(pair[0])] for results in by_method],
    )


def sand() -> None:
    samples = read_sand()
    finest, *inner, coarsest = dict.fromkeys(map(group_of, samples))
    report("Sieved sand, an inner fraction left out", leaving_out(samples, inner))
    report("Sieved sand, the finest or coarsest left out", leaving_out(samples, [finest, coarsest]))


if __name__ == "__main__":
    table(
        """The mean absolute error of d50, with uncertain readings counted. Each group is measured
        by a model that was fitted without it. `edges` is the default, and the other two are the
        papers' methods; `shapes` learns only from masks. A few constants of `edges` and `shapes`
        were chosen with these photos in view, so new photos may read somewhat worse. The rock's
        masks outline only the larger pieces, about 30 a photo. In 19 of them the belt has a number
        too, and is by far the largest "particle".""",
        "Set",
        "Photos",
        *(f"`{name}`" for name in TASK.methods),
    )
    run_parts(gravel, rock, sand)
