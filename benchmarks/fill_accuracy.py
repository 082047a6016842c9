"""Fill accuracy on the public photos, beside a plain ridge head on the same folds.

Each fold is a whole `fit` that never sees the photos that it is scored on.
"""

import sys
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.linear_model import RidgeCV

from benchmarks.fill_common import fit, measurer, public_sets, taken
from benchmarks.fill_obstacles import SPOILERS
from edge.inference.backbones.catalogue import DEFAULT, find_backbone
from edge.inference.backbones.features import FittingBackbone
from edge.optics.frame import MAIN, Frame
from edge.tasks.fill.levels import read_label
from edge.tasks.fill.scoring import score_levels
from edge.tasks.fill.trust import is_right
from edge.tasks.folds import grouped_folds
from edge.tasks.sample import Sample


def plain_left_out(samples: Sequence[Sample], folds: Any, name: str) -> list[float]:
    network = FittingBackbone(find_backbone(name).graph)
    photos = [network.features(sample.read_frames()[MAIN].rgb8()) for sample in samples]
    inputs = np.array([[*photo.pooled, *photo.patches.mean(axis=(0, 1))] for photo in photos])
    targets = np.array([read_label(sample).middle for sample in samples])
    levels = np.zeros(len(samples))
    for fold in folds:
        ridge = RidgeCV(np.logspace(-2, 4, 13)).fit(inputs[~fold], targets[~fold])
        levels[fold] = ridge.predict(inputs[fold])
    return levels.clip(0, 100).tolist()


def report(title: str, samples: Sequence[Sample], folds: Any, name: str) -> None:
    found, spoilt = {}, defaultdict(list)
    for fold in folds:
        measure = measurer(fit(taken(samples, ~fold), name))
        for row in np.flatnonzero(fold):
            found[row] = measure(frames := samples[row].read_frames())
            for how, spoil in SPOILERS.items() if row % 8 == 0 else ():
                spoilt[how].append(measure({MAIN: Frame(spoil(frames[MAIN].rgb8(), row))}).status)
    labels = [read_label(sample) for sample in samples]
    ours = score_levels(labels, [found[row].values["level_pct"] for row in sorted(found)])
    plain = score_levels(labels, plain_left_out(samples, folds, name))
    ok = [(labels[row], each.values) for row, each in found.items() if each.status == "ok"]
    print(f"\n{name}, {title}")
    for metric in ("mean_error_points", "mean_error_steps"):
        print(f"  {metric} {ours[metric]:.2f} (plain head: {plain[metric]:.2f})")
    confidence = np.mean([values["confidence"] for _, values in ok])
    right = np.mean([is_right(label, values["level_pct"]) for label, values in ok])
    print(f"  ok {len(ok) / len(found):.0%}, with confidence {confidence:.2f}, right {right:.2f}")
    for how, statuses in spoilt.items():
        print(f"  {how}: {len(statuses) - statuses.count('ok')} of {len(statuses)} not ok")


def label_floor(samples: Sequence[Sample]) -> float:
    """The least mean error, in steps, of any reading that never falls during a stay."""
    ladder = sorted({read_label(sample).middle for sample in samples})
    costs: dict[str | None, Any] = defaultdict(lambda: np.zeros(len(ladder)))
    for sample in samples:
        misses = np.abs(np.arange(len(ladder)) - ladder.index(read_label(sample).middle))
        costs[sample.group] = np.minimum.accumulate(costs[sample.group]) + misses
    return sum(map(min, costs.values())) / len(samples)


def main() -> None:
    sets = public_sets()
    skips = sets["rolloff-skips"]
    print(f"The skips' labels are {label_floor(skips):.2f} steps from the best rising staircase")
    for name in sys.argv[1:] or [DEFAULT]:
        for title, samples in sets.items():
            report(title, samples, grouped_folds(samples, most=15), name)
        for title in ("rolloff-skips", "turntable-bins"):
            blocks = [np.arange(len(sets[title])) // 3 % 10 == fold for fold in range(10)]
            report(f"{title} in blocks of rows", sets[title], blocks, name)
        for title, samples in sets.items():
            measure = measurer(fit(samples, name))
            strangers = [s for other in sets.values() if other is not samples for s in other]
            refused = np.mean([measure(s.read_frames()).status != "ok" for s in strangers])
            print(f"{title}: {refused:.0%} of the other sets' photos are not ok")


if __name__ == "__main__":
    main()
