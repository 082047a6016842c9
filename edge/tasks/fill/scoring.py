"""How far measured levels are from their labels."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from edge.tasks.fill.levels import CLASSES, Span, level_class, read_label, read_labels
from edge.tasks.protocol import Comparison, Measurement
from edge.tasks.sample import Sample


def score(samples: Sequence[Sample], measurements: Sequence[Measurement]) -> dict[str, Any]:
    levels = [measurement.values["level_pct"] for measurement in measurements]
    return score_levels(read_labels(samples), levels)


def compare(sample: Sample, measurement: Measurement) -> Comparison:
    """In the 13 classes. A label that spans several stands for the one nearest the reading."""
    label, level = read_label(sample), measurement.values["level_pct"]
    found = level_class(level)
    if _in_class(label, level):
        return Comparison(found, found, 0)
    if label is None or level is None:
        # With no bin on one side there is no distance, and no miss is worse.
        return Comparison(level_class(label.middle if label else None), found, len(CLASSES) - 1)
    truth = level_class(min(max(level, label.inner_low), label.high))
    return Comparison(truth, found, abs(CLASSES.index(truth) - CLASSES.index(found)))


def score_levels(labels: Sequence[Span | None], levels: Sequence[float | None]) -> dict[str, float]:
    """None stands for no bin. A metric that these labels cannot show is left out."""
    if not labels:
        return {}
    pairs = list(zip(labels, levels, strict=True))
    metrics = {"class_accuracy": np.mean([_in_class(*pair) for pair in pairs])}
    if None in labels or None in levels:
        metrics["presence_accuracy"] = np.mean([(a is None) == (b is None) for a, b in pairs])
    if bins := [(label, level) for label, level in pairs if label and level is not None]:
        ladder = sorted({label for label in labels if label}, key=lambda s: (s.middle, s.low))
        points = [abs(level - label.middle) for label, level in bins]
        steps = [_steps_off(label, level, ladder) for label, level in bins]
        metrics |= {
            "mean_error_points": np.mean(points),
            "p95_error_points": np.percentile(points, 95),
            "mean_error_steps": np.mean(steps),
            "within_one_step": np.mean(np.less_equal(steps, 1)),
        }
    return {name: round(float(value), 4) for name, value in metrics.items()}


def _in_class(label: Span | None, level: float | None) -> bool:
    if label is None or level is None:
        return label is None and level is None
    return label.distance(level) == 0 or level_class(level) in (
        level_class(label.inner_low),
        level_class(label.high),
    )


def _steps_off(label: Span, level: float, ladder: Sequence[Span]) -> int:
    """From the right label to the one nearest the level, among the set's own distinct labels."""
    nearest = min(ladder, key=lambda step: (step.distance(level), step != label))
    return abs(ladder.index(nearest) - ladder.index(label))
