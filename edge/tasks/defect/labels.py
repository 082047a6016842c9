"""Defect labels: free names, and the usual words for a sound surface."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from edge.errors import InputError
from edge.formats.typed import plain_name
from edge.tasks.folds import grouped_folds
from edge.tasks.sample import Sample, as_first_spelt

OK = "ok"
UNKNOWN = "unknown"
MOST_SAMPLES = 5000
MOST_KINDS = 50

_SOUND = re.compile(
    r"ok(ay)?|good|sound|normal|none|free|pass(ed)?|clean"
    r"|(no|non|without)[ _-]?defect(s|ive)?|defect[ _-]?free",
    re.IGNORECASE,
)


def read_label(sample: Sample) -> str:
    """Raises InputError."""
    if not (label := plain_name(sample.cells.get("label", ""))):
        raise sample.error(f"has no label; name the defect, or write {OK} for none")
    return OK if _SOUND.fullmatch(label) else label


def read_lessons(samples: Sequence[Sample]) -> tuple[tuple[str, ...], list[int]]:
    """The set's labels, with `ok` first if it has one, and each sample's. Raises InputError."""
    if len(samples) > MOST_SAMPLES:
        raise InputError(f"{len(samples)} samples are over the limit of {MOST_SAMPLES}; use fewer")
    labels = as_first_spelt(map(read_label, samples))
    names = tuple(sorted(set(labels), key=lambda name: (name != OK, name)))
    if len(names) > MOST_KINDS:
        raise InputError(
            f"{len(names)} different labels are over the limit of {MOST_KINDS}; "
            "give all defects of one kind the same label"
        )
    if len(names) == 1 and names != (OK,):
        raise InputError(
            f"every sample is labelled '{names[0]}'; add sound ones labelled {OK}, or another kind"
        )
    return names, [names.index(label) for label in labels]


def even_folds(
    samples: Sequence[Sample], kinds: Sequence[int], most: int
) -> list[NDArray[np.bool_]]:
    """Grouped folds that share out every kind, in whatever order the set lists its samples."""
    order = np.argsort(kinds, kind="stable")
    return [fold[order.argsort()] for fold in grouped_folds([samples[row] for row in order], most)]
