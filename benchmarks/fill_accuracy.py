"""Fill accuracy on the public photos, beside a plain ridge head on the same folds.

Each fold is a whole `fit` that never sees the photos that it is scored on.
"""

import hashlib
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.linear_model import RidgeCV

from edge.inference.backbones.catalogue import PRETRAINED, find_backbone
from edge.inference.backbones.features import Backbone, Features
from edge.optics.frame import MAIN
from edge.tasks.fill import FillOptions, backbone
from edge.tasks.fill.levels import read_label
from edge.tasks.fill.scoring import score_levels
from edge.tasks.fill.trust import is_right
from edge.tasks.folds import grouped_folds
from edge.tasks.protocol import FitOptions, Measure, Measurement
from edge.tasks.sample import Sample
from edge.training.dataset import read_dataset

PHOTOS = Path(__file__).parents[2] / "shared" / "data" / "fill"


class RememberingBackbone(Backbone):
    """Runs the network once a photo, however many folds ask."""

    seen: dict[bytes, Features] = {}  # noqa: RUF012

    def features(self, rgb8: Any) -> Features:
        key = hashlib.sha256(rgb8).digest()
        if key not in self.seen:
            self.seen[key] = super().features(rgb8)
        return self.seen[key]


def fit(samples: Sequence[Sample], name: str) -> Measure:
    return backbone.load(backbone.fit(samples, FitOptions(FillOptions(), name)), FillOptions())


def perch_left_out(samples: Sequence[Sample], folds: Any, name: str) -> list[Measurement]:
    found = {}
    for fold in folds:
        measure = fit([samples[row] for row in np.flatnonzero(~fold)], name)
        found |= {row: measure(samples[row].read_frames()) for row in np.flatnonzero(fold)}
    return [found[row] for row in range(len(samples))]


def plain_left_out(samples: Sequence[Sample], folds: Any, name: str) -> list[float]:
    network = RememberingBackbone(find_backbone(name).graph)
    photos = [network.features(sample.read_frames()[MAIN].rgb8()) for sample in samples]
    inputs = np.array([[*photo.pooled, *photo.patches.mean(axis=(0, 1))] for photo in photos])
    targets = np.array([read_label(sample).middle for sample in samples])
    levels = np.zeros(len(samples))
    for fold in folds:
        ridge = RidgeCV(np.logspace(-2, 4, 13)).fit(inputs[~fold], targets[~fold])
        levels[fold] = ridge.predict(inputs[fold])
    return levels.clip(0, 100).tolist()


def report(title: str, samples: Sequence[Sample], folds: Any, name: str) -> None:
    labels = [read_label(sample) for sample in samples]
    found = perch_left_out(samples, folds, name)
    ours = score_levels(labels, [m.values["level_pct"] for m in found])
    plain = score_levels(labels, plain_left_out(samples, folds, name))
    ok = [(label, m.values) for label, m in zip(labels, found, strict=True) if m.status == "ok"]
    errors = "".join(
        f"{ours[metric]:7.2f} ({plain[metric]:5.2f})"
        for metric in ("mean_error_points", "mean_error_steps")
    )
    confidence = np.mean([values["confidence"] for _, values in ok])
    right = np.mean([is_right(label, values["level_pct"]) for label, values in ok])
    print(f"{title:28}{errors}{len(ok) / len(found):7.2f}{confidence:12.2f}{right:7.2f}")


def main() -> None:
    backbone.Backbone = RememberingBackbone
    sets = {folder.name: read_dataset(folder) for folder in sorted(PHOTOS.iterdir())}
    skips = sets["rolloff-skips"]
    blocks = [np.arange(len(skips)) // 3 % 10 == fold for fold in range(10)]
    for name in sys.argv[1:] or PRETRAINED:
        RememberingBackbone.seen.clear()
        print(f"\n{name:28} points (plain)  steps (plain)     ok  confidence  right")
        for title, samples in sets.items():
            report(title, samples, grouped_folds(samples, most=15), name)
        report("rolloff-skips, row blocks", skips, blocks, name)
        for title, samples in sets.items():
            measure = fit(samples, name)
            strangers = [s for other in sets.values() if other is not samples for s in other]
            refused = np.mean([measure(s.read_frames()).status != "ok" for s in strangers])
            print(f"{title}: {refused:.0%} of the other sets' photos are not ok")


if __name__ == "__main__":
    main()
