"""Fits the finder from masks, from labels alone, or from sound photos alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress

import cv2
import numpy as np

from edge.inference.arrays import Array
from edge.inference.parallel import on_all_cores
from edge.optics.frame import Pixels
from edge.tasks.defect.finder import Limits, locate, outlines, signals_of
from edge.tasks.defect.fusion import Mix
from edge.tasks.defect.labels import OK, UNKNOWN
from edge.tasks.defect.limits import fit_limits
from edge.tasks.defect.looks import Looks
from edge.tasks.defect.novelty import CELLS_TO_LEARN, Normal, centred, fit_normal
from edge.tasks.defect.spot_namer import SpotNamer, describe, fit_spot_namer, stacked
from edge.tasks.defect.spotter import Marks, Spotter, fit_spotter, marks_of

# With no mask, the defect is taken to be where novelty is within this factor of its peak.
_GUESSED_SHARE = 0.75


@dataclass(frozen=True, eq=False)
class Lessons:
    """`names` starts with `ok`. A cover is the share of each cell under a mask."""

    names: Sequence[str]
    kinds: Array
    covers: Sequence[Array | None]
    folds: Sequence[Array]

    def sound_cells(self, row: int, shape: tuple[int, ...]) -> Array:
        """In a set with no sound photo, the surface beside the masks stands in for them."""
        cover = self.covers[row]
        if cover is None or not self.kinds.all():
            return np.full(shape, self.kinds[row] == 0)
        return marks_of(self.kinds[row], cover).sound


@dataclass(frozen=True, eq=False)
class Taught:
    """The finder's parts, and what it said of each photo when that was left out."""

    limits: Limits
    spotter: Spotter | None
    namer: SpotNamer | None
    labels: list[str]
    anomaly_scores: list[float]


def cover_of(outline: Pixels, shape: tuple[int, ...]) -> Array:
    return cv2.resize(outline.astype(np.float32), shape[::-1], interpolation=cv2.INTER_AREA)


def learn_normal(maps: Array, lessons: Lessons) -> tuple[Normal, Array]:
    """The normal of one mix, and each photo's novelty to a normal that lacks its fold."""
    random = np.random.RandomState(0)
    sound = [np.flatnonzero(lessons.sound_cells(row, maps.shape[1:3])) for row in range(len(maps))]
    share = CELLS_TO_LEARN // sum(len(places) > 0 for places in sound)
    picks = {
        row: centred(maps[row]).reshape(-1, maps.shape[-1])[random.permutation(places)[:share]]
        for row, places in enumerate(sound)
        if len(places)
    }
    novelties = np.zeros(maps.shape[:3], np.float32)
    for fold in lessons.folds:
        others = fit_normal(np.vstack([cells for row, cells in picks.items() if not fold[row]]))
        rows = np.flatnonzero(fold)
        novelties[rows] = list(on_all_cores(others.novelty, (maps[row] for row in rows)))
    return fit_normal(np.vstack(list(picks.values()))), novelties


def teach(looks: Mapping[Mix, Looks], novelty: Array, lessons: Lessons) -> Taught:
    """`novelty` has each photo's left-out map, fused over these mixes."""
    deviations = np.concatenate([each.reduction.deviations for each in looks.values()])

    def cells_of(row: int) -> Array:
        return np.dstack([each.maps[row] for each in looks.values()]) / deviations

    rows: Array = np.arange(len(lessons.kinds))
    marks = [_marks(lessons, row, novelty[row]) for row in rows]
    classes = len(lessons.names)
    spotter = fit_spotter(cells_of, marks, rows, classes)
    unseen_by: dict[int, Spotter] = {}
    if spotter:
        for fold in lessons.folds:
            # Defects that only this fold shows leave the others with nothing to learn.
            others = fit_spotter(cells_of, marks, rows[~fold], classes) or spotter
            unseen_by |= dict.fromkeys(rows[fold].tolist(), others)
    log_odds = [unseen_by[row].log_odds(cells_of(row)) if spotter else None for row in rows]
    limits = limits_of(lessons, novelty, log_odds)
    margins, maps = zip(*(locate(limits, novelty[row], log_odds[row]) for row in rows), strict=True)
    namer, names = None, [UNKNOWN] * len(rows)
    if spotter:
        hottest, examples = [], []
        for row in rows:
            cells, spot, defect = cells_of(row), outlines(maps[row])[0].cells, marks[row].defect
            seen = cells, novelty[row], unseen_by[row].votes(cells)
            hottest.append(describe(*seen, spot))
            if defect.any():
                examples.append((row, describe(*seen, defect)))
            if defect[spot].any():
                examples.append((row, hottest[-1]))
        photos, spots = zip(*examples, strict=True)
        namer, names = fit_spot_namer(
            stacked(spots),
            np.array(photos),
            stacked(hottest),
            lessons.kinds,
            lessons.names,
            lessons.folds,
        )
    labels = [name if margin > 0 else OK for name, margin in zip(names, margins, strict=True)]
    return Taught(limits, spotter, namer, labels, limits.chance(np.array(margins)).tolist())


def _marks(lessons: Lessons, row: int, novelty: Array) -> Marks:
    kind, cover = lessons.kinds[row], lessons.covers[row]
    if kind == 0:
        return marks_of(kind, np.zeros_like(novelty))
    if cover is not None:
        return marks_of(kind, cover)
    nowhere = np.zeros(novelty.shape, bool)
    if any(other is not None for other in compress(lessons.covers, lessons.kinds == kind)):
        return Marks(kind, nowhere, nowhere)
    # The rest of the photo may show the defect too, so it teaches nothing.
    return Marks(kind, novelty >= novelty.max() + np.log(_GUESSED_SHARE), nowhere)


def limits_of(lessons: Lessons, novelty: Array, log_odds: Sequence[Array | None]) -> Limits:
    sound, defective = [], []
    for row, odds in enumerate(log_odds):
        if lessons.kinds[row]:
            defective.append(signals_of(novelty[row], odds))
        if (cells := lessons.sound_cells(row, novelty[row].shape)).any():
            sound.append(signals_of(novelty[row][cells], None if odds is None else odds[cells]))
    return fit_limits(np.array(sound), np.array(defective), log_odds[0] is not None)
