"""From labelled samples to what either method learns from."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from edge.errors import InputError
from edge.inference.arrays import Array
from edge.inference.parallel import on_all_cores
from edge.tasks.folds import grouped_folds
from edge.tasks.protocol import Progress
from edge.tasks.sample import Sample, as_first_spelt
from edge.tasks.sort.labels import NO_PART, UNKNOWN, read_label, score_labels
from edge.tasks.sort.recognition import Describe, Verdict
from edge.tasks.sort.scene import CURES, Scene, UnclearError

FEWEST_A_KIND = 3
MOST_PHOTOS = 4000

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Lessons:
    scene: Scene
    labels: tuple[str, ...]
    samples: Sequence[Sample]
    # Each sample's place in `labels`.
    kinds: Array
    # Samples, views, features.
    descriptors: Array
    # Each sample's length in the first view, in pixels; NaN with no empty scene.
    lengths: Array

    def arrays(self) -> dict[str, Array]:
        """What `recognition` needs of a model."""
        by_kind = (self.lengths[self.kinds == kind] for kind in range(len(self.labels)))
        ranges = np.nan_to_num([(lengths.min(), lengths.max()) for lengths in by_kind])
        return {**self.scene.arrays(), "lengths": ranges}

    def folds(self, most: int) -> Iterator[Array]:
        """Which samples each fold leaves out. Every kind stays in what is left."""
        pairs = list(zip(self.samples, self.kinds, strict=True))
        groups = Counter(kind for _, kind in {(s.group, kind) for s, kind in pairs})
        # A kind that was taught from one object can only be tried on that object's other photos.
        split = [s if groups[kind] > 1 else replace(s, group=None) for s, kind in pairs]
        for fold in grouped_folds(split, most):
            lost = ~np.isin(self.kinds, self.kinds[~fold])
            # A small kind can fall wholly in one fold; its samples then go out one at a time.
            yield from (np.arange(len(fold)) == row for row in np.flatnonzero(lost))
            if (fold & ~lost).any():
                yield fold & ~lost

    def accuracy(self, rows: Sequence[int], verdicts: Sequence[Verdict]) -> dict[str, float]:
        truths = [self.labels[self.kinds[row]] for row in rows]
        return score_labels(truths, [verdict.label(self.labels) for verdict in verdicts])


def read_labels(samples: Sequence[Sample]) -> list[str]:
    """Each sample's label, spelt as it first is. Raises InputError if they cannot teach."""
    labels = as_first_spelt(map(read_label, samples))
    counts = Counter(label for label in labels if label not in (UNKNOWN, NO_PART))
    if not counts:
        raise InputError("sort needs photos of parts, and this set has none; label some by kind")
    for label, count in counts.items():
        if count < FEWEST_A_KIND:
            raise samples[labels.index(label)].error(
                f"'{label}' has {count} of the {FEWEST_A_KIND} samples that a kind needs; "
                "add more, or mend its spelling"
            )
    if (photos := counts.total() * len(samples[0].bands)) > MOST_PHOTOS:
        raise InputError(f"sort learns from at most {MOST_PHOTOS} photos, not {photos}; use fewer")
    return labels


def prepare(
    samples: Sequence[Sample], labels: Sequence[str], describe: Describe, progress: Progress
) -> Lessons:
    if UNKNOWN in labels:
        log.warning("warning: samples labelled unknown are left out; strangers need no examples")
    pairs = list(zip(samples, labels, strict=True))
    scene = Scene.learn(samples[0].bands, [s for s, label in pairs if label == NO_PART])
    parts, names = zip(*(pair for pair in pairs if pair[1] not in (UNKNOWN, NO_PART)), strict=True)
    seen = on_all_cores(lambda s: _look(s, scene, describe), progress(parts, "Reading photos"))
    descriptors, lengths = map(np.array, zip(*seen, strict=True))
    taught, kinds = np.unique(names, return_inverse=True)
    return Lessons(scene, tuple(taught.tolist()), parts, kinds, descriptors, lengths)


def _look(sample: Sample, scene: Scene, describe: Describe) -> tuple[Array, float]:
    try:
        sightings = scene.sight(sample.read_frames())
    except UnclearError as error:
        raise sample.error(CURES[error.args[0]]) from None
    if len(sightings) != 1:
        raise sample.error(
            f"{len(sightings)} parts stand out from the no_part photos; show exactly one, "
            "on a ground of another colour"
        )
    (part,) = sightings
    length = part.blobs[0].length if part.blobs else np.nan
    return np.array([describe(photo) for photo in part.photos]), length
