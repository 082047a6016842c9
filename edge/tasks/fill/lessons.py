"""What a fit keeps of its labelled photos."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edge.errors import InputError
from edge.inference.arrays import Array
from edge.tasks.fill.levels import OVER_THE_RIM, Span, level_class, read_label, read_labels
from edge.tasks.folds import grouped_folds
from edge.tasks.sample import Sample

FEWEST_BINS = 5
FEWEST_BINS_TO_ADAPT = 3

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Lessons:
    """An entry a photo."""

    labels: Sequence[Span | None]
    groups: Array
    folds: Array
    # Whether the folds keep groups whole.
    independent: bool

    @cached_property
    def levels(self) -> Array:
        """NaN for no bin."""
        return np.array([label.middle if label else np.nan for label in self.labels])

    @cached_property
    def has_bin(self) -> Array:
        return np.isfinite(self.levels)

    @cached_property
    def splits(self) -> list[Array]:
        """Whole groups show the error far from what was taught; single photos show it close by."""
        if self.independent and len(set(self.groups)) < len(self.groups):
            return [self.folds, _dealt(self.labels)]
        return [self.folds]


def read_lessons(samples: Sequence[Sample], *, adapting: bool = False) -> Lessons:
    """Raises InputError where the samples cannot teach a model, or adapt one."""
    labels = read_labels(samples)
    _check_teachable(samples, [label.middle for label in labels if label], adapting)
    names = [sample.group or f"\n{row}" for row, sample in enumerate(samples)]
    groups = np.unique(names, return_inverse=True)[1]
    has_bin = np.array([label is not None for label in labels])
    masks = grouped_folds(samples)
    if masks and all(has_bin[~mask].any() for mask in masks):
        return Lessons(labels, groups, np.argmax(masks, axis=0), independent=True)
    log.warning("the bins are all of one group, so accuracy is unknown; add another group")
    return Lessons(labels, groups, _dealt(labels), independent=False)


def mixed(samples: Sequence[Sample]) -> list[Sample]:
    """In an order of which any beginning covers the classes and the groups evenly."""
    taken: Counter[tuple[str, str | None]] = Counter()
    labels, turns = [read_label(sample) for sample in samples], {}
    for row in np.random.RandomState(0).permutation(len(samples)):
        label = labels[row]
        kind = level_class(label.middle if label else None), samples[row].group
        taken[kind] += 1
        turns[row] = taken[kind]
    return [samples[row] for row in sorted(turns, key=turns.__getitem__)]


def _dealt(labels: Sequence[Span | None]) -> Array:
    """Deals the photos out in turn, so that every fold gets all levels."""
    return np.argsort([label.middle if label else -1 for label in labels]).argsort() % 10


def _check_teachable(samples: Sequence[Sample], levels: Sequence[float], adapting: bool) -> None:
    fewest = FEWEST_BINS_TO_ADAPT if adapting else FEWEST_BINS
    if len(levels) < fewest or len(set(levels)) < 2:
        raise InputError(
            f"fill needs at least {fewest} photos of a bin, at 2 or more levels, and this set "
            f"has {len(levels)} at {len(set(levels))}; label more photos"
        )
    if 0 < max(level for level in levels if level != OVER_THE_RIM.middle) <= 1.1:
        raise samples[0].error("the labels look like fractions; write percentages, 35 for 0.35")
    if len(bands := samples[0].bands) > 1:
        raise samples[0].error(
            f"fill reads one band; choose one of {', '.join(bands)} with --bands"
        )
