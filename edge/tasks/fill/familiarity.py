"""Whether a photo is like those that were taught, as a whole and in every part."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edge.inference.arrays import Array
from edge.inference.parallel import on_all_cores
from edge.optics.frame import Pixels
from edge.tasks.fill.descriptor import Look

# Only this many photos have their patches in memory at once.
STUDIED_PHOTOS = 80

_MOST_KNOWN = 1000
_MOST_PATCH_VALUES = 800_000
_MOST_PATCHES = 4000


@dataclass(frozen=True, eq=False)
class Familiarity:
    """The fields are arrays of the model file. Distances are cosine distances."""

    # The pooled features of taught photos, and how far from the nearest is still familiar.
    known: Array
    limit: Array
    # To some backbones, a blank frame looks just like a bare floor.
    least_contrast: Array
    # The same for patches, where the model has them.
    known_patches: Array | None = None
    patch_limit: Array | None = None

    def distance(self, look: Look) -> float:
        return float(1 - (self.known @ look.pooled).max())

    def doubt(self, look: Look) -> str | None:
        """The reason, if any, not to believe a reading of this photo."""
        if self.distance(look) > self.limit or look.contrast < self.least_contrast:
            return "unfamiliar"
        if self.known_patches is None or self.patch_limit is None:
            return None
        return "obstructed" if _strangest(look, self.known_patches) > self.patch_limit else None


def left_out_distances(pooled: Array, folds: Array) -> Array:
    """From each photo to the nearest view of a photo in another fold."""
    likeness = (pooled @ pooled[:, 0].T).max(axis=1)
    return 1 - np.where(folds[:, None] != folds, likeness, 0).max(axis=0)


def fit_familiarity(
    pooled: Array,
    least_contrast: float,
    studied: Sequence[Sequence[Look]],
    folds: Array,
    look: Callable[[Pixels], Look],
    start: Familiarity | None = None,
) -> Familiarity:
    """`pooled` has each view of each photo, and `studied` the views of the first photos."""
    # Backbones differ in scale, so the way to a blank frame is the yardstick. The bounds keep a
    # set of near copies from refusing every change, and a very varied set from accepting anything.
    blanks = np.stack([look(np.full((8, 8, 3), grey, np.uint8)).pooled for grey in (0, 128, 255)])
    yardstick = np.median(1 - pooled[:, 0] @ blanks.T, axis=0).min()
    usual = np.percentile(left_out_distances(pooled, folds), 95)
    limit = np.clip(1.3 * usual, 0.2 * yardstick, 0.6 * yardstick)
    known = np.concatenate(pooled.swapaxes(0, 1))[:_MOST_KNOWN]
    patches, patch_limit = _fit_patches(studied, folds)
    least_contrast /= 4
    if start:
        # A few photos cannot show how much a station varies; the other station's did.
        known, limit = _joined(known, start.known, _MOST_KNOWN), max(limit, start.limit)
        least_contrast = min(least_contrast, float(start.least_contrast))
        if start.known_patches is not None and start.patch_limit is not None:
            patches = _joined(patches, start.known_patches, len(start.known_patches))
            patch_limit = max(patch_limit, float(start.patch_limit))
    return Familiarity(*map(np.asarray, (known, limit, least_contrast, patches, patch_limit)))


def _fit_patches(studied: Sequence[Sequence[Look]], folds: Array) -> tuple[Array, float]:
    *cells, channels = studied[0][0].patches.shape
    shape = len(studied), len(studied[0]), *cells
    drawn = np.random.RandomState(0).permutation(np.prod(shape))
    places = np.unravel_index(drawn[: min(_MOST_PATCH_VALUES // channels, _MOST_PATCHES)], shape)
    patches = np.array([studied[p][v].patches[r, c] for p, v, r, c in zip(*places, strict=True)])

    def left_out(row: int) -> float:
        return _strangest(studied[row][0], patches[folds[places[0]] != folds[row]])

    strangest = list(on_all_cores(left_out, range(len(studied))))
    # The yardstick here is the distance between two patches taken at random.
    yardstick = 1 - np.square(patches.mean(axis=0)).sum()
    return patches, max(1.12 * float(np.percentile(strangest, 95)), 0.42 * yardstick)


def _strangest(look: Look, known_patches: Array) -> float:
    """The mean distance to known patches, in the worst window of a sixteenth of the view."""
    rows, columns, channels = look.patches.shape
    likeness = look.patches.reshape(-1, channels) @ known_patches.T
    distances = 1 - likeness.max(axis=1, initial=0).reshape(rows, columns)
    windows = sliding_window_view(distances, (round(rows / 4), round(columns / 4)))
    # A new container or a new light makes every patch a little strange.
    return float(windows.mean(axis=(2, 3)).max() - 0.6 * np.percentile(distances, 25))


def _joined(new: Array, old: Array, most: int) -> Array:
    """Each gets at least half of the room, so a model does not grow from station to station."""
    new = new[: max(most // 2, most - len(old))]
    return np.vstack([new, old[: most - len(new)]])
