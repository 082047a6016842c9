"""Defect accuracy on the public photos. No fit ever sees a group that it is scored on.

Name the parts to run, or none for all.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.tables import row, run_parts, table
from edge.inference.backbones.features import FittingBackbone
from edge.inference.parallel import on_all_cores
from edge.optics.frame import Frames
from edge.tasks.defect import TASK, DefectOptions, backbone
from edge.tasks.defect.labels import OK, UNKNOWN, even_folds, read_label, read_lessons
from edge.tasks.protocol import FitOptions, Measurement
from edge.tasks.registry import find_method
from edge.tasks.sample import Sample
from edge.training.dataset import read_dataset
from tests.conftest import PUBLIC_PHOTOS

PHOTOS = PUBLIC_PHOTOS / "defect"
SETS = {"steel": "neu-steel", "tiles": "magnetic-tile", "plants": "plants-red-nir"}
SIDE_BY_SIDE_SAMPLES = 120

Samples = Sequence[Sample]
Split = tuple[Samples, Samples]


def splits(name: str, bands: Sequence[str] | None = None, count: int = 3) -> list[Split]:
    samples = read_dataset(PHOTOS / SETS[name], bands=bands)
    folds = even_folds(samples, read_lessons(samples)[1], count)
    return [tuple([samples[r] for r in np.flatnonzero(rows)] for rows in (~f, f)) for f in folds]


def thinned(parts: Sequence[Split], keep: Callable[[Samples], Samples]) -> list[Split]:
    return [(keep(taught), unseen) for taught, unseen in parts]


def shuffled(samples: Samples) -> Samples:
    return [samples[n] for n in np.random.RandomState(0).permutation(len(samples))]


def some_a_class(samples: Samples, count: int = 10) -> Samples:
    mixed, names = shuffled(samples), read_lessons(samples)[0]
    return [s for name in names for s in [s for s in mixed if read_label(s) == name][:count]]


def each_kind_untaught(taught: Samples, unseen: Samples) -> list[Split]:
    return [
        ([s for s in taught if read_label(s) != kind], [s for s in unseen if read_label(s) == kind])
        for kind in read_lessons(taught)[0]
        if kind != OK
    ]


def in_pixels(sample: Sample) -> Frames:
    return {band: replace(frame, mm_per_px=1) for band, frame in sample.read_frames().items()}


def print_areas(samples: Samples, found: Sequence[Measurement]) -> None:
    """Quartiles, for each kind."""
    ratios = defaultdict(list)
    for sample, each in zip(samples, found, strict=True):
        if (
            sample.read_mask
            and each.values["area_mm2"]
            and (true := np.count_nonzero(sample.read_mask()))
        ):
            ratios[read_label(sample)].append(each.values["area_mm2"] / true)
    for kind, some in sorted(ratios.items()):
        print(f"  {kind}: area over the mask's {np.percentile(some, [25, 50, 75]).round(2)}")


def print_confidences(samples: Samples, found: Sequence[Measurement]) -> None:
    outcomes = defaultdict(list)
    for sample, each in zip(samples, found, strict=True):
        label = each.values["label"]
        wrong = label if label in (OK, UNKNOWN) else "a taught name"
        outcome = "right" if label == read_label(sample) else f"called {wrong}"
        outcomes[outcome].append(each.values["confidence"])
    for outcome, some in sorted(outcomes.items()):
        usual, sure = np.median(some), np.mean(np.greater_equal(some, 0.9))
        print(f"  {outcome}: {len(some)}, median confidence {usual:.2f}, {sure:.0%} at 0.9 or more")


def left_out(
    parts: Sequence[Split], method: str = "backbone", **flags: str
) -> tuple[Samples, list[Measurement]]:
    module = find_method(TASK, method)
    samples, found = [], []
    for taught, unseen in parts:
        measure = module.load(module.fit(taught, FitOptions(DefectOptions(), **flags)), None)
        samples += unseen
        found += on_all_cores(measure, map(in_pixels, unseen))
    return samples, found


def report(title: str, parts: Sequence[Split], **flags: str) -> None:
    started = time.process_time()
    samples, found = left_out(parts, **flags)
    metrics = " ".join(f"{name}={value:.3f}" for name, value in TASK.score(samples, found).items())
    confidence = np.mean([each.values["confidence"] for each in found])
    refused = sum(each.status != "ok" for each in found)
    cost = f"{time.process_time() - started:.0f} s"
    print(f"{title}: n={len(found)} {refused=} {metrics} {confidence=:.3f} ({cost})", flush=True)
    print_confidences(samples, found)
    print_areas(samples, found)


def steel() -> None:
    parts = splits("steel")
    report("steel", parts)
    report("steel, 10 a class", thinned(parts, some_a_class))
    report("steel, a kind never taught", each_kind_untaught(*parts[0]))


def tiles() -> None:
    report("tiles", splits("tiles"))


def few_tiles() -> None:
    parts = splits("tiles")
    report(
        "tiles, sound ones alone",
        thinned(parts, lambda some: [s for s in some if read_label(s) == OK]),
    )
    report("tiles, 10 a class", thinned(parts, some_a_class))


def hard_tiles() -> None:
    parts = thinned(splits("tiles"), lambda some: [replace(s, read_mask=None) for s in some])
    report("tiles, no masks", parts[:1])
    few = thinned(splits("tiles"), some_a_class)
    report("tiles, a kind never taught", [p for part in few for p in each_kind_untaught(*part)])


def plants() -> None:
    for band in ("red", "nir"):
        report(f"plants, {band}", splits("plants", [band], 4))
    for fusion in ("early", "late"):
        report(f"plants, {fusion}", splits("plants", count=4), fusion=fusion)
    report("plants, default", splits("plants", count=4))


def balanced_accuracy(parts: Sequence[Split], method: str, **flags: str) -> str:
    if method == "spectral" and OK not in map(read_label, parts[0][0]):
        return "Needs sound photos"
    metrics = TASK.score(*left_out(parts, method, **flags))
    area = f" ({metrics['roc_auc']:.2f})" if "roc_auc" in metrics else ""
    return f"{metrics['balanced_accuracy']:.2f}{area}"


def side_by_side(method: str, sets: Mapping[str, Sequence[Split]]) -> None:
    table(
        f"""{method} The steel set names no groups. `backbone` is the default, and the others are
        the papers' methods. The default's design was chosen on the same public sets.""",
        *("Method", *sets),
    )
    for name in TASK.methods:
        row(f"`{name}`", *(balanced_accuracy(parts, name) for parts in sets.values()))
        if name == "backbone":
            light = (balanced_accuracy(p, name, backbone="mobilenetv2") for p in sets.values())
            row("`backbone`, `mobilenetv2`", *light)


def few_labels() -> None:
    parts = splits("steel")[:1]
    side_by_side(
        f"Balanced accuracy on a third of the steel set: {len(parts[0][1])} photos of six defects.",
        {f"{n} labels a class": thinned(parts, partial(some_a_class, count=n)) for n in (3, 10)},
    )


def methods() -> None:
    """One split and few samples, as the paper's methods describe each photo ten times."""
    side_by_side(
        f"""Balanced accuracy, and in brackets the ROC area. Each method is fitted on the same
        {SIDE_BY_SIDE_SAMPLES} samples, and scored on a third of the set, from other groups.""",
        {n: thinned(splits(n)[:1], lambda s: shuffled(s)[:SIDE_BY_SIDE_SAMPLES]) for n in SETS},
    )


def main() -> None:
    # Measuring then takes its features from the cache too, so a photo costs one pass in all.
    backbone.Backbone = FittingBackbone
    run_parts(steel, tiles, few_tiles, hard_tiles, plants, few_labels, methods)


if __name__ == "__main__":
    main()
