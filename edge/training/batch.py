"""Measures many photos, in order, on all cores."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from edge.errors import InputError
from edge.inference.parallel import on_all_cores
from edge.optics.frame import Frame
from edge.optics.photos import encode_jpeg
from edge.tasks.instrument import Instrument
from edge.tasks.protocol import Measurement
from edge.tasks.sample import Sample
from edge.tasks.unpacking import blaming

UNREADABLE = Measurement("invalid", reason="unreadable")

log = logging.getLogger(__name__)


def measure_all(
    instrument: Instrument, samples: Iterable[Sample], overlays: Mapping[Sample, Path] | None = None
) -> Iterator[Measurement]:
    """A measurement a sample. One that cannot be read is logged, and gives UNREADABLE."""

    def measure(sample: Sample) -> Measurement:
        try:
            frames = sample.read_frames()
        except InputError as error:
            log.error("%s", error)
            return UNREADABLE
        with blaming(instrument.model):
            measurement = instrument.measure(frames)
        if overlays and measurement.values:
            picture = Frame(instrument.task.draw(frames, measurement))
            overlays[sample].write_bytes(encode_jpeg(picture))
        return measurement

    return on_all_cores(measure, samples)
