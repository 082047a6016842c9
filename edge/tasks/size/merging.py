"""Merges the outlines of all scales: those that lie on one another share the place by merit.

Sharing keeps sizes steady, where a choice between rivals would flip with the noise.
"""

from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np

from edge.optics.frame import Pixels
from edge.tasks.chances import sigmoid
from edge.tasks.size.candidates import Candidates
from edge.tasks.size.marks import shrink
from edge.tasks.size.particles import Floats, Labels, Outlines, Particles
from edge.tasks.size.regions import sum_planes

# An outline's merit is its chance of being right, to this power.
_SHARPNESS = 3.0
# With no rival, an outline of this chance gets half of its place.
_BAR = 0.14
# An outline of this chance is a particle even where the finest scale sees fines or belt on it.
_SURE = 0.5
_SURELY_BELT = 170
_LEAST_SHARE, _CHOSEN_SHARE = 0.02, 0.45
# Outlines on one spot whose areas differ by less than this factor are of one particle.
_ALIKE = 1.6
# In pixels of the marks. Enlarging a photo adds no detail, and so does not lower it.
_FLOOR = 3.0
_SMOOTHING = 0.5


def merge(levels: Sequence[Candidates], logits: Sequence[Floats], belt: Pixels) -> Particles:
    """`levels` run from fine to coarse. `belt` is over 127 where a gap is belt, not fines."""
    merits = [sigmoid(logit) ** _SHARPNESS for logit in logits]
    total: Pixels = np.zeros(levels[-1].labels.shape, np.float32)
    for level, merit in zip(levels[::-1], merits[::-1], strict=True):
        own = _by_label(level, merit.astype(np.float32)).take(level.labels)
        total = cv2.resize(total, own.shape[::-1]) + own
    gaps = levels[0].ground & (total < _SURE**_SHARPNESS)
    belt = cv2.resize(belt, gaps.shape[::-1])
    plain, unclaimed = belt > 127, total < _BAR**_SHARPNESS
    # The finest scale can take a wide, smooth stretch of belt for the inside of a lump.
    bare = plain & gaps | (belt > _SURELY_BELT) & unclaimed

    parts = []
    for level, merit in zip(levels, merits, strict=True):
        total = shrink(total, *level.labels.shape)
        areas, numbers = level.regions.areas, level.numbers
        rivalry = sum_planes(level.labels, len(areas), [total])[0, numbers] / areas[numbers]
        share = merit / (np.maximum(rivalry, merit) + _BAR**_SHARPNESS)
        parts.append(level.regions.outlines(numbers, level.step, share))
    outlines, leaders = _unite(levels, Outlines.joined(parts))
    chosen = np.flatnonzero(outlines.chances > _CHOSEN_SHARE)
    return Particles(
        outlines,
        chosen,
        paint=partial(_paint, levels, leaders[chosen]),
        floor_px=_FLOOR * max(levels[0].step, 2),
        fines=int(np.count_nonzero((gaps | unclaimed) & ~plain)) / gaps.size,
        belt=int(np.count_nonzero(bare)) / gaps.size,
        smoothing=_SMOOTHING,
    )


def _unite(levels: Sequence[Candidates], every: Outlines) -> tuple[Outlines, Labels]:
    """One outline for each particle that several scales saw alike, and the row of its best."""
    rows = np.arange(len(every.areas))
    leader = rows.copy()
    for level, own in zip(levels, _split(levels, rows), strict=True):
        x, y = (every.centres / level.step).astype(int).T
        height, width = level.labels.shape
        there = (
            _by_label(level, own + 1)[level.labels[y.clip(0, height - 1), x.clip(0, width - 1)]] - 1
        )
        alike = np.abs(np.log(every.areas[there] / every.areas)) < np.log(_ALIKE)
        better = (there >= 0) & alike & (every.chances[there] > every.chances[leader])
        leader[better] = there[better]
    leader = leader[leader]
    shares = np.bincount(leader, every.chances)
    kept = np.flatnonzero(shares > _LEAST_SHARE)

    def mean(values: Floats) -> Floats:
        return np.bincount(leader, values * every.chances)[kept] / shares[kept]

    areas = mean(every.areas), mean(every.whole_areas)
    return Outlines(*areas, every.centres[kept], shares[kept].clip(0, 1)), kept


def _split(levels: Sequence[Candidates], values: Pixels) -> list[Pixels]:
    return np.split(values, np.cumsum([len(level.numbers) for level in levels])[:-1])


def _by_label(level: Candidates, values: Pixels) -> Pixels:
    table = np.zeros(len(level.regions.areas), values.dtype)
    table[level.numbers] = values
    return table


def _paint(levels: Sequence[Candidates], rows: Labels) -> Labels:
    numbers = np.zeros(sum(len(level.numbers) for level in levels), np.int32)
    numbers[rows] = 1 + np.arange(len(rows))
    picture = np.zeros(levels[0].labels.shape, np.int32)
    for level, own in zip(levels, _split(levels, numbers), strict=True):
        layer = _by_label(level, own)[level.labels]
        layer = cv2.resize(layer, picture.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        np.copyto(picture, layer, where=layer > 0)
    return picture
