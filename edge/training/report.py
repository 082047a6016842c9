"""An evaluation as one HTML file that needs nothing else."""

import base64
from collections import Counter
from collections.abc import Sequence
from importlib import resources
from typing import Any

import cv2
import jinja2
import numpy as np

from edge.inference.parallel import on_all_cores
from edge.optics.frame import Frame, first_frame
from edge.optics.photos import encode_jpeg
from edge.tasks.instrument import Instrument
from edge.tasks.protocol import Comparison
from edge.tasks.sample import Sample
from edge.training.evaluation import Evaluation

_WORST_PHOTOS = 24
_PHOTO_SIDE = 480
_MOST_MISS_COLUMNS = 12


def render_report(instrument: Instrument, evaluation: Evaluation, dataset: str) -> str:
    task = instrument.task
    compared = [
        (sample, measurement, task.compare(sample, measurement))
        for sample, measurement in zip(evaluation.samples, evaluation.measurements, strict=True)
        if measurement.values and task.compare
    ]
    comparisons = [comparison for *_, comparison in compared]
    missed = sorted((row for row in compared if row[2].miss), key=lambda row: -abs(row[2].miss))
    order = instrument.model.labels if instrument.model else ()
    source = resources.files(__package__).joinpath("report.html").read_text()
    template = jinja2.Template(source, autoescape=True, undefined=jinja2.StrictUndefined)
    return template.render(
        instrument=instrument,
        dataset=dataset,
        evaluation=evaluation,
        refusals=Counter((m.status, m.reason) for m in evaluation.measurements if m.status != "ok"),
        classes=class_tables(comparisons, order) if task.has_classes and compared else None,
        misses=miss_table([abs(c.miss) for c in comparisons])
        if task.miss_unit and compared
        else {},
        worst=list(
            on_all_cores(lambda row: (*row, _picture(instrument, row[0])), missed[:_WORST_PHOTOS])
        ),
    )


def class_tables(comparisons: Sequence[Comparison], order: Sequence[str]) -> dict[str, Any]:
    """The confusion matrix, with a row a true class, and each class's scores."""
    pairs = Counter((each.truth, each.found) for each in comparisons)
    seen = {name for pair in pairs for name in pair}
    names = [*(name for name in order if name in seen), *sorted(seen.difference(order))]
    matrix = np.array([[pairs[truth, found] for found in names] for truth in names])
    right, labelled, read = matrix.diagonal(), matrix.sum(axis=1), matrix.sum(axis=0)
    scores = (right / np.maximum([read, labelled, (read + labelled) / 2], 1 / 2)).T
    return {
        "names": names,
        "matrix": matrix.tolist(),
        # Precision, recall and F1.
        "scores": scores.tolist(),
        "mean": scores[labelled > 0].mean(axis=0).tolist(),
        "weighted": np.average(scores, axis=0, weights=labelled).tolist(),
    }


def miss_table(misses: Sequence[float]) -> dict[str, int]:
    """How many photos are how far off: by whole steps if they are such, or else in bands."""
    if all(miss == round(miss) <= _MOST_MISS_COLUMNS for miss in misses):
        return {str(step): misses.count(step) for step in range(round(max(misses)) + 1)}
    steps = np.outer(10.0 ** np.arange(-3, 9), (1, 2, 5)).ravel()
    edges = [0, *steps[: np.searchsorted(steps, max(misses), "right") + 1][-8:]]
    counts = np.histogram(misses, edges)[0].tolist()
    return {f"{edges[n]:g} to {edges[n + 1]:g}": count for n, count in enumerate(counts)}


def _picture(instrument: Instrument, sample: Sample) -> str:
    # Measured again, because an evaluation does not keep the detail that a drawing needs.
    frames = sample.read_frames()
    found = instrument.measure(frames)
    rgb8 = instrument.task.draw(frames, found) if found.values else first_frame(frames).rgb8()
    scale = min(1, _PHOTO_SIDE / max(rgb8.shape))
    size = [max(1, round(side * scale)) for side in rgb8.shape[1::-1]]
    small = cv2.resize(rgb8, size, interpolation=cv2.INTER_AREA)
    return base64.b64encode(encode_jpeg(Frame(small), quality=80)).decode()
