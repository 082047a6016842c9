"""Scores an instrument against labelled samples."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from edge.tasks.instrument import Instrument
from edge.tasks.protocol import Measurement, Progress, no_progress
from edge.tasks.sample import Sample
from edge.training.batch import measure_all


@dataclass(frozen=True)
class Evaluation:
    samples: Sequence[Sample]
    measurements: Sequence[Measurement]
    # Uncertain readings count too, so that refusing the hard photos cannot flatter a model.
    metrics: dict[str, Any]

    @property
    def refused(self) -> int:
        return sum(measurement.status != "ok" for measurement in self.measurements)


def evaluate(
    instrument: Instrument, samples: Sequence[Sample], progress: Progress = no_progress
) -> Evaluation:
    measurements = [
        replace(measurement, detail=None)
        for measurement in measure_all(instrument, progress(samples, "Measuring"))
    ]
    rows = [row for row, measurement in enumerate(measurements) if measurement.values]
    scored = [samples[row] for row in rows], [measurements[row] for row in rows]
    return Evaluation(samples, measurements, instrument.task.score(*scored) if rows else {})
