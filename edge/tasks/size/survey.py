"""All that the `edges` network finds in one photo, before it is decided which outlines count."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import cv2
import numpy as np

from edge.optics.frame import Frame, Pixels
from edge.tasks.size.candidates import Candidates, find_candidates
from edge.tasks.size.judge import Judge, mask_like, rightness
from edge.tasks.size.marks import mark_scales
from edge.tasks.size.merging import merge
from edge.tasks.size.network import BELT, FINES, shipped
from edge.tasks.size.particles import Floats, Labels, Particles
from edge.tasks.size.regions import sum_planes

_BELT_LOGIT = -5.0
# The coarsest scale that is asked whether a gap is belt.
_BELT_STEP = 8
# Taken off the logit of an outline in the midst of bare belt, where a faint one is a stain.
_STAIN = 2.0
# Taken off the logits at each coarser scale: between equals, the finer outline is the truer.
_TILT = 0.75
# A d50 under this many times the smallest size resolved reads too coarse.
_TOO_FINE = 2.0
_OUTLINES_A_LESSON = 400


@dataclass(frozen=True, eq=False)
class Survey:
    """`levels` run from the finest scale to the coarsest."""

    levels: Sequence[Candidates]
    # Over 127 where a gap between particles would be belt, and not fines.
    belt: Pixels
    colours: Pixels

    @cached_property
    def logits(self) -> list[Floats]:
        """The shipped judge's."""
        logits = []
        for index, level in enumerate(self.levels):
            x, y = level.regions.centres[level.numbers].astype(int).T
            belt = cv2.resize(self.belt, level.labels.shape[::-1])[y, x]
            doubts = _TILT * index + np.interp(belt, (150, 220), (0, _STAIN))
            logit = _judge().logits(level.traits) - doubts
            logits.append(np.where(level.is_belt, _BELT_LOGIT, logit))
        return logits

    @cached_property
    def site_traits(self) -> list[Floats]:
        """At one site, an outline's size and colour also tell what it is."""
        tables = []
        for level, logit in zip(self.levels, self.logits, strict=True):
            areas = level.regions.areas
            colours = cv2.split(cv2.resize(self.colours, level.labels.shape[::-1]))
            rgb = (sum_planes(level.labels, len(areas), colours) + areas)[:, level.numbers]
            size = np.log2(areas[level.numbers] * level.step**2)
            more = logit, level.is_belt, size, size**2, *(rgb / rgb.sum(0))[:2]
            tables.append(np.column_stack([level.traits, *more]).astype(np.float32))
        return tables

    def particles(self, site: Judge | None = None) -> Particles:
        logits = self.logits
        if site:
            logits = [a + site.logits(b) for a, b in zip(logits, self.site_traits, strict=True)]
        found = merge(self.levels, logits, self.belt)
        too_fine = found.count and found.curve("area")[50] < _TOO_FINE * found.floor_px
        return replace(found, doubt="too_fine" if too_fine else None)

    def lesson(self, mask: Pixels) -> tuple[Labels, Floats, Floats]:
        """Some outlines: their rows, how right each is by `mask`, and how much it matters."""
        right, worth = [], []
        for level in self.levels:
            labels, areas = mask_like(level.labels, self.levels[0].labels), level.regions.areas
            right.append(rightness(labels, len(areas), mask)[level.numbers])
            worth.append((areas[level.numbers] * level.step**2) ** 0.75)
        weights = np.concatenate(worth)
        # Small outlines are many and matter little, so a few stand for them all.
        odds = np.minimum(_OUTLINES_A_LESSON * weights / max(weights.sum(), 1), 1)
        rows = np.flatnonzero(np.random.default_rng(0).random(len(odds)) < odds)
        return rows, np.concatenate(right)[rows], (weights / odds)[rows]


def survey(frame: Frame) -> Survey:
    rgb = frame.rgb8()
    scales = mark_scales(rgb)
    size = scales[1].marks.shape[:0:-1]
    # Fine scales take a dark belt's noise for fines, and coarse ones the gaps between particles.
    leanings = [
        cv2.resize(cv2.addWeighted(scale.marks[BELT], 0.5, scale.marks[FINES], -0.5, 128), size)
        for scale in scales
        if scale.step <= _BELT_STEP
    ]
    belt = np.max(leanings, axis=0)
    return Survey(find_candidates(scales), belt, cv2.resize(rgb, size))


@cache
def _judge() -> Judge:
    arrays = json.loads(shipped("judge.json"))
    return Judge.from_arrays({name: np.array(rows, np.float32) for name, rows in arrays.items()})
