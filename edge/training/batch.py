"""Measures many photos, in order, on all cores."""

import logging
import os
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from edge.errors import InputError
from edge.optics.frame import Frame
from edge.optics.photos import encode_jpeg
from edge.tasks.instrument import Instrument
from edge.tasks.protocol import Measurement
from edge.tasks.sample import Sample

UNREADABLE = Measurement("invalid", reason="unreadable")

# Each worker holds a decoded photo, which can take hundreds of megabytes.
_WORKERS = min(4, len(os.sched_getaffinity(0)))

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
        measurement = instrument.measure(frames)
        if overlays and measurement.values:
            picture = Frame(instrument.task.draw(frames, measurement))
            overlays[sample].write_bytes(encode_jpeg(picture))
        return measurement

    with ThreadPoolExecutor(_WORKERS) as pool:
        running: deque[Future[Measurement]] = deque()
        for sample in samples:
            running.append(pool.submit(measure, sample))
            if len(running) > _WORKERS:
                yield running.popleft().result()
        for future in running:
            yield future.result()
