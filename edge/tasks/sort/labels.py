"""The two labels that are no kind of part, and how labels are read and scored."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from edge.formats.typed import folded, plain_name
from edge.tasks.protocol import Comparison, Measurement
from edge.tasks.sample import Sample

UNKNOWN = "unknown"
NO_PART = "no_part"


def read_label(sample: Sample) -> str:
    if not (label := plain_name(sample.cells.get("label", ""))):
        raise sample.error("has no 'label'; name the part, or write no_part for the empty scene")
    reserved = label.lower().replace(" ", "_").replace("-", "_")
    return reserved if reserved in (UNKNOWN, NO_PART) else label


def compare(sample: Sample, measurement: Measurement) -> Comparison:
    """A label that the model was not taught is a stranger's, so `unknown` is right for it."""
    label, found = read_label(sample), measurement.values["label"]
    taught = {folded(name): name for name in (*measurement.values["scores"], NO_PART)}
    truth = taught.get(folded(label), UNKNOWN)
    return Comparison(truth, found, float(truth != found))


def score(samples: Sequence[Sample], measurements: Sequence[Measurement]) -> dict[str, Any]:
    pairs = [compare(*pair) for pair in zip(samples, measurements, strict=True)]
    return score_labels([pair.truth for pair in pairs], [pair.found for pair in pairs])


def score_labels(truths: Sequence[str], answers: Sequence[str]) -> dict[str, float]:
    """A metric that these labels cannot show is left out."""
    truth, found = np.array(truths), np.array(answers)
    right, stranger = truth == found, truth == UNKNOWN
    shares = {
        "accuracy": right,
        "known_named": right[~stranger],
        "known_refused": found[~stranger] == UNKNOWN,
        "strangers_refused": right[stranger],
        "wrong_picks": ~right & ~np.isin(found, (UNKNOWN, NO_PART)),
    }
    return {name: round(float(hits.mean()), 4) for name, hits in shares.items() if hits.size}
