"""How well verdicts agree with their labels and masks."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from edge.formats.records import Values
from edge.formats.typed import folded
from edge.optics.frame import Pixels
from edge.tasks.defect.labels import OK, UNKNOWN, read_label
from edge.tasks.protocol import Comparison, Measurement
from edge.tasks.sample import Sample

# A box round the whole panel finds nothing. A hit covers at most this many times the box round
# the defects that it touches, or else this share of the photo.
_LOOSEST_BOX = 4
_SMALL_BOX = 0.05


def score(samples: Sequence[Sample], measurements: Sequence[Measurement]) -> dict[str, Any]:
    labels = [read_label(sample) for sample in samples]
    values = [measurement.values for measurement in measurements]
    metrics = score_labels(
        labels, [each["label"] for each in values], [each["anomaly_score"] for each in values]
    )
    outlined = (
        (sample.read_mask() != 0, each["boxes"])
        for sample, label, each in zip(samples, labels, values, strict=True)
        if sample.read_mask and label != OK
    )
    if hits := [any(is_hit(box, mask) for box in boxes) for mask, boxes in outlined if mask.any()]:
        metrics["box_hit_rate"] = round(float(np.mean(hits)), 4)
    return metrics


def score_labels(
    labels: Sequence[str], found: Sequence[str], anomaly_scores: Sequence[float | None]
) -> dict[str, float]:
    """A metric that these labels cannot show is left out."""
    truth, said = (np.array([folded(text) for text in each]) for each in (labels, found))
    sound = truth == OK
    metrics = {
        "accuracy": np.mean(truth == said),
        "balanced_accuracy": balanced_accuracy(truth, said),
        "unknown_rate": np.mean(said == UNKNOWN),
    }
    if sound.any():
        metrics["false_alarm_rate"] = np.mean(said[sound] != OK)
    if not sound.all() and (sound.any() or OK in said):
        metrics["detection_rate"] = np.mean(said[~sound] != OK)
        if sound.any() and None not in anomaly_scores:
            metrics["roc_auc"] = roc_area(~sound, anomaly_scores)
    return {name: round(float(value), 4) for name, value in metrics.items()}


def balanced_accuracy(truth: Pixels, said: Pixels) -> float:
    return float(np.mean([np.mean(said[truth == kind] == kind) for kind in np.unique(truth)]))


def roc_area(defective: Pixels, scores: ArrayLike | Sequence[float | None]) -> float:
    """The chance that a defective sample scores over a sound one; a tie counts half."""
    ranked = np.asarray(scores, float)
    sound = np.sort(ranked[~defective])
    under = sum(np.searchsorted(sound, ranked[defective], side) for side in ("left", "right"))
    return float(np.mean(under) / 2 / len(sound))


def is_hit(box: Values, mask: Pixels) -> bool:
    inside = mask[box["y"] : box["y"] + box["height"], box["x"] : box["x"] + box["width"]]
    if not inside.any():
        return False
    tight = np.prod(np.ptp(np.argwhere(inside), axis=0) + 1)
    return bool(inside.size <= max(_LOOSEST_BOX * tight, _SMALL_BOX * mask.size))


def compare(sample: Sample, measurement: Measurement) -> Comparison:
    truth, found = read_label(sample), measurement.values["label"]
    if folded(truth) == folded(found):
        return Comparison(found, found, 0)
    return Comparison(truth, found, 1)
