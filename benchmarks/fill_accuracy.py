"""Fill accuracy on the public photos, beside a plain ridge head on the same folds.

Each fold is a whole `fit` that never sees the photos that it is scored on. Name any of groups,
blocks, spoilt, strangers and part_range to run only those. PERCH_BACKBONE names another backbone.
"""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np
from sklearn.linear_model import RidgeCV

from benchmarks.fill_common import fit, measurer, public_sets, taken
from benchmarks.fill_obstacles import SPOILERS
from benchmarks.tables import paragraph, row, run_parts, table
from edge.inference.backbones.catalogue import DEFAULT, find_backbone
from edge.inference.backbones.features import FittingBackbone
from edge.optics.frame import MAIN, Frame
from edge.tasks.fill.levels import read_label
from edge.tasks.fill.scoring import score_levels
from edge.tasks.fill.trust import is_right
from edge.tasks.folds import grouped_folds
from edge.tasks.protocol import Measure, Measurement
from edge.tasks.sample import Sample

BACKBONE = os.environ.get("PERCH_BACKBONE", DEFAULT)

# A title, the samples, and which of them each fold leaves out.
Trial = tuple[str, Sequence[Sample], Any]


def plain_left_out(samples: Sequence[Sample], folds: Any) -> list[float]:
    network = FittingBackbone(find_backbone(BACKBONE).graph)
    photos = [network.features(sample.read_frames()[MAIN].rgb8()) for sample in samples]
    inputs = np.array([[*photo.pooled, *photo.patches.mean(axis=(0, 1))] for photo in photos])
    targets = np.array([read_label(sample).middle for sample in samples])
    levels = np.zeros(len(samples))
    for fold in folds:
        ridge = RidgeCV(np.logspace(-2, 4, 13)).fit(inputs[~fold], targets[~fold])
        levels[fold] = ridge.predict(inputs[fold])
    return levels.clip(0, 100).tolist()


def left_out(samples: Sequence[Sample], folds: Any) -> Iterator[tuple[int, Measure]]:
    """Each sample's place, and a model that never saw it."""
    for fold in folds:
        measure = measurer(fit(taken(samples, ~fold), BACKBONE))
        yield from ((place, measure) for place in np.flatnonzero(fold))


def report(folding: str, trials: Sequence[Trial]) -> None:
    table(
        f"""{folding} Each fold is a whole fit, with `{BACKBONE}`. The plain head is ridge
        regression on pooled features, on the same folds. The default head's design was
        chosen on these sets.""",
        *("Set", "Photos", "Folds", "Mean error", "Plain head", "`ok`"),
        "Mean confidence / share right",
    )
    for title, samples, folds in trials:
        found = {n: measure(samples[n].read_frames()) for n, measure in left_out(samples, folds)}
        labels = [read_label(sample) for sample in samples]
        ours = score_levels(labels, [found[n].values["level_pct"] for n in sorted(found)])
        plain = score_levels(labels, plain_left_out(samples, folds))
        # The skips are labelled in wide ranges.
        unit, digits = ("steps", 2) if title == "rolloff-skips" else ("points", 1)
        errors = (f"{each[f'mean_error_{unit}']:.{digits}f} {unit}" for each in (ours, plain))
        ok = [(labels[n], each.values) for n, each in found.items() if each.status == "ok"]
        confidence = np.mean([values["confidence"] for _, values in ok])
        right = np.mean([is_right(label, values["level_pct"]) for label, values in ok])
        shares = f"{len(ok) / len(found):.0%}", f"{confidence:.2f} / {right:.2f}"
        row(title, len(samples), len(folds), *errors, *shares)


def by_groups() -> list[Trial]:
    return [(title, s, grouped_folds(s, most=15)) for title, s in public_sets().items()]


def by_blocks() -> list[Trial]:
    sets = public_sets()
    return [
        (title, sets[title], [np.arange(len(sets[title])) // 3 % 10 == fold for fold in range(10)])
        for title in ("rolloff-skips", "turntable-bins")
    ]


def label_floor(samples: Sequence[Sample]) -> float:
    """The least mean error, in steps, of any reading that never falls during a stay."""
    ladder = sorted({read_label(sample).middle for sample in samples})
    costs: dict[str | None, Any] = defaultdict(lambda: np.zeros(len(ladder)))
    for sample in samples:
        misses = np.abs(np.arange(len(ladder)) - ladder.index(read_label(sample).middle))
        costs[sample.group] = np.minimum.accumulate(costs[sample.group]) + misses
    return sum(map(min, costs.values())) / len(samples)


def groups() -> None:
    report(
        "A fold of the skips leaves out one container. The other sets name no groups.", by_groups()
    )


def blocks() -> None:
    report(
        "Blocks of three rows are left out, so each container is partly trained on.", by_blocks()
    )
    floor = label_floor(public_sets()["rolloff-skips"])
    paragraph(f"The skips' labels are {floor:.2f} steps from the best rising staircase.")


def spoilt() -> None:
    table("Each eighth photo is spoilt. So many are not `ok`.", "Set", "Folds", *SPOILERS)
    for title, samples, folds in by_groups() + by_blocks():
        tried = [(n, measure) for n, measure in left_out(samples, folds) if n % 8 == 0]
        refused = (
            sum(
                measure({MAIN: Frame(spoil(samples[n].read_frames()[MAIN].rgb8(), n))}).status
                != "ok"
                for n, measure in tried
            )
            for spoil in SPOILERS.values()
        )
        row(title, len(folds), *(f"{count} of {len(tried)}" for count in refused))


def strangers() -> None:
    sets = public_sets()
    table("Each set's model is shown the other sets' photos.", "Model", "Not `ok`")
    for title, samples in sets.items():
        measure = measurer(fit(samples, BACKBONE))
        others = [s for other in sets.values() if other is not samples for s in other]
        row(title, f"{np.mean([measure(s.read_frames()).status != 'ok' for s in others]):.0%}")


def part_range() -> None:
    table(
        """Models are trained only up to 60%, or only from 40%, and read groups that they never saw.
        A cell counts the readings that are `ok`, those of them that are over 10 points off, and
        gives the highest confidence of these.""",
        *("Set", "Bins in the taught range", "Bins beyond it"),
    )
    for title, samples in public_sets().items():
        levels = np.array([read_label(sample).middle for sample in samples])
        found = defaultdict(list)
        for taught, fold in product((levels <= 60, levels >= 40), grouped_folds(samples, most=3)):
            measure = measurer(fit(taken(samples, taught & ~fold), BACKBONE))
            for n in np.flatnonzero(fold):
                found[taught[n]].append((samples[n], measure(samples[n].read_frames())))
        row(title, passed_wrongly(found[True]), passed_wrongly(found[False]))


def passed_wrongly(found: Sequence[tuple[Sample, Measurement]]) -> str:
    ok = [(read_label(sample), each.values) for sample, each in found if each.status == "ok"]
    wrong = [each["confidence"] for label, each in ok if not is_right(label, each["level_pct"])]
    return f"{len(ok)} of {len(found)}; {len(wrong)}" + (f"; {max(wrong):.2f}" if wrong else "")


if __name__ == "__main__":
    run_parts(groups, blocks, spoilt, strangers, part_range)
