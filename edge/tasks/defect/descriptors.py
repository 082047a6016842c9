"""The grey pictures that the SVM methods see, and their descriptors for a whole set."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from edge.inference.arrays import Array
from edge.inference.parallel import on_all_cores
from edge.optics.frame import Frame, Frames, Pixels
from edge.tasks.defect.augmentation import COPIES, augmented
from edge.tasks.defect.bands import levelled, read_bands
from edge.tasks.defect.fusion import Mix, all_mixes
from edge.tasks.protocol import FitOptions
from edge.tasks.sample import Sample

# A kernel holds every pair of rows, so a large set gets fewer copies.
_MOST_ROWS = 5000
_MOST_SIDE = 1024


@dataclass(frozen=True)
class Descriptor:
    """A method's own part. What `learn` finds in a mix's pictures is kept in the model."""

    method: str
    learn: Callable[[Callable[[int], list[Pixels]]], Array]
    describe: Callable[[Array, Pixels], Array]


def grey_pictures(
    frames: Frames, gains: Mapping[str, float], mixes: Sequence[Mix]
) -> dict[Mix, Pixels]:
    """The paper's early fusion is the mean of the bands."""
    greys = {}
    for band, pixels in levelled(frames, gains).items():
        size = np.array(Frame(pixels).size)
        size = np.maximum(size * min(1, _MOST_SIDE / size.max()), np.minimum(size, 16)).astype(int)
        greys[band] = cv2.resize(Frame(pixels).grey(), size.tolist(), interpolation=cv2.INTER_AREA)
    return {
        mix: np.mean([greys[band] for band in mix], axis=0).round().astype(np.uint8)
        for mix in mixes
    }


def describe_all(
    descriptor: Descriptor,
    samples: Sequence[Sample],
    gains: Mapping[str, float],
    fit_options: FitOptions,
) -> tuple[dict[Mix, Array], dict[Mix, Array]]:
    """By mix: what the descriptor learnt, and features by sample and copy."""
    mixes = all_mixes(samples[0].bands)
    copies = min(COPIES, _MOST_ROWS // len(samples))

    def learn(mix: Mix) -> Array:
        def some_pictures(most: int) -> list[Pixels]:
            rows = np.random.RandomState(0).permutation(len(samples))[:most]
            return [grey_pictures(read_bands(samples[row]), gains, [mix])[mix] for row in rows]

        return descriptor.learn(some_pictures)

    learnt = {mix: learn(mix) for mix in mixes}

    def describe(row: int) -> dict[Mix, list[Array]]:
        return {
            mix: [descriptor.describe(learnt[mix], copy) for copy in augmented(grey, row, copies)]
            for mix, grey in grey_pictures(read_bands(samples[row]), gains, mixes).items()
        }

    rows = list(on_all_cores(describe, fit_options.progress(range(len(samples)), "Reading photos")))
    return learnt, {mix: np.array([row[mix] for row in rows], np.float32) for mix in mixes}
