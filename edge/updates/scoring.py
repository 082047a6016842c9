"""The new model against the old one, on the station's own labelled photos."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from statistics import fmean, stdev
from tempfile import TemporaryDirectory

from edge.errors import InputError
from edge.formats.records import Values
from edge.formats.signatures import RefusedError
from edge.tasks.instrument import Instrument
from edge.tasks.protocol import Measurement, Task
from edge.tasks.sample import Sample
from edge.training.dataset import read_dataset
from edge.updates.candidate import Candidate
from edge.web.teaching.album import Album

_MOST_PHOTOS = 100
# By the task's unit of a miss: by how much the mean may be worse, and what no answer costs. The old
# model was often taught on these very photos, which flatters it.
_LIMITS = {"classes": (1.0, 12.0), "%": (10.0, 100.0), None: (0.15, 1.0)}
_GROSS_MARGINS = 3


def score(
    new: Candidate,
    old: Instrument,
    samples: Sequence[Sample],
    forced: bool,
    go_on: Callable[[], object],
) -> Values:
    """Findings. `go_on` is called before each photo. Raises RefusedError."""
    pairs = list(_misses(new, old, samples, go_on))
    if not pairs:
        return {"labelled": 0}
    new_miss, old_miss = (round(fmean(misses), 2) for misses in zip(*pairs, strict=True))
    margin = _LIMITS[old.task.miss_unit][0]
    if not forced and is_clearly_worse([ours - theirs for ours, theirs in pairs], margin):
        unit = old.task.miss_unit or "of the labels"
        raise RefusedError(
            "worse",
            f"on {len(pairs)} labelled photos it misses by {new_miss:g} {unit}, "
            f"and the model in use by {old_miss:g}",
        )
    return {"labelled": len(pairs), "miss": new_miss, "old_miss": old_miss if old.loaded else None}


def is_clearly_worse(losses: Sequence[float], margin: float) -> bool:
    """Over the margin, and over twice the standard error: one odd photo decides nothing."""
    # Unbounded, a gross miss would widen the error more than the mean, and so excuse the model.
    bound = _GROSS_MARGINS * margin
    bounded = [max(-bound, min(loss, bound)) for loss in losses]
    error = stdev(bounded) / math.sqrt(len(losses)) if losses[1:] else 0
    return fmean(losses) > margin and fmean(bounded) > 2 * error


def labelled_photos(folder: Path) -> list[Sample]:
    """An even spread of those in a station's folder that show its present view."""
    with TemporaryDirectory() as scratch, suppress(InputError):
        table = Path(scratch) / "labels.csv"
        if Album(folder).write_lessons(table):
            samples = read_dataset(table)
            return samples[:: math.ceil(len(samples) / _MOST_PHOTOS)]
    return []


def _misses(
    new: Candidate, old: Instrument, samples: Sequence[Sample], go_on: Callable[[], object]
) -> Iterator[tuple[float, float]]:
    for sample in samples:
        go_on()
        try:
            frames = sample.read_frames()
        except InputError:
            continue
        ours, theirs = new.measure(frames), Measurement("invalid")
        # A model in use that fails must not bar its own replacement.
        with suppress(Exception):
            theirs = old.measure(frames)
        # A label that this task cannot read says nothing of either model.
        with suppress(InputError):
            if ours.values or theirs.values:
                yield _miss(old.task, sample, ours), _miss(old.task, sample, theirs)


def _miss(task: Task, sample: Sample, measurement: Measurement) -> float:
    worst = _LIMITS[task.miss_unit][1]
    if not (measurement.values and task.compare):
        return worst
    comparison = task.compare(sample, measurement)
    # To call a labelled kind unknown is right for a model that lacks it, but it is a loss here.
    label = sample.cells.get("label", "").casefold()
    forgotten = comparison.truth == "unknown" != label
    return worst if forgotten else min(comparison.miss, worst)
