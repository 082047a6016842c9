"""Finds defects on a surface that is otherwise sound: whether there is one, where, and which."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from edge.inference.arrays import Array
from edge.tasks.chances import sigmoid
from edge.tasks.defect.labels import OK, UNKNOWN
from edge.tasks.defect.novelty import strength
from edge.tasks.defect.spot_namer import SpotNamer, describe, stacked
from edge.tasks.defect.spotter import any_kind
from edge.tasks.defect.verdict import MOST_BOXES, Spot, find_spots

# In deviations over sound photos, as all margins are.
_FAINT_MARGIN = 2.0
# Of the way from the usual cell to the hottest.
_OUTLINE_SHARE = 0.6


@dataclass(frozen=True, eq=False)
class Limits:
    """Two signals a photo: its novelty, and its odds of a taught defect."""

    centres: Array
    deviations: Array
    # For novelty alone, which catches what was never taught, and for the mean of the two.
    thresholds: Array
    sharpness: Array

    def margin(self, signals: Array) -> Array:
        """Over 0 for a defect."""
        return self.beyond(signals).max(axis=-1)

    def beyond(self, signals: Array) -> Array:
        counted = (signals - self.centres) / self.deviations
        return np.stack([counted[..., 0], counted.mean(axis=-1)], axis=-1) - self.thresholds

    def chance(self, margin: Array) -> Array:
        return sigmoid(self.sharpness * margin)


@dataclass(frozen=True, eq=False)
class Finding:
    label: str
    confidence: float
    anomaly_score: float
    spots: Sequence[tuple[Spot, str]]
    heat: Array


def signals_of(novelty: Array, log_odds: Array | None) -> Array:
    """With no defects taught, novelty stands in for their odds."""
    novel = strength(novelty)
    return np.array([novel, novel if log_odds is None else np.sort(log_odds, None)[-2:].mean()])


def locate(limits: Limits, novelty: Array, log_odds: Array | None) -> tuple[float, Array]:
    """The photo's margin, and a map of margins that peaks at it."""
    beyond = limits.beyond(signals_of(novelty, log_odds))
    cells = limits.beyond(np.dstack([novelty, novelty if log_odds is None else log_odds]))
    # The map that raised the doubt shows where it is.
    margins = cells[..., int(beyond[1] > 0 or beyond[1] > beyond[0])]
    return float(beyond.max()), margins - margins.max() + beyond.max()


def outlines(margins: Array) -> list[Spot]:
    """The hottest spot, then the others that are over the limit."""
    peak, usual = float(margins.max()), float(np.percentile(margins, 10))
    edge = usual + _OUTLINE_SHARE * (peak - usual)
    spots = list(find_spots(margins, edge, least_peak=min(peak, max(edge, 0))))
    # Beside a glaring defect, a faint one is still a defect.
    faint = (s for s in find_spots(margins, 0, least_peak=_FAINT_MARGIN) if s.peak < edge)
    return [*spots, *faint][:MOST_BOXES]


def find(
    limits: Limits,
    namer: SpotNamer | None,
    names: Sequence[str],
    cells: Array,
    novelty: Array,
    votes: Array | None,
) -> Finding:
    margin, margins = locate(limits, novelty, None if votes is None else any_kind(votes))
    chance = float(limits.chance(np.asarray(margin)))
    heat = cv2.GaussianBlur(limits.chance(margins).astype(np.float32), (3, 3), 0.5)
    if margin <= 0:
        return Finding(OK, 1 - chance, chance, (), heat)
    spots = outlines(margins)
    named = [(UNKNOWN, 1.0)] * len(spots)
    if namer and votes is not None:
        described = [describe(cells, novelty, votes, spot.cells) for spot in spots]
        named = namer.name(stacked(described), names)
    labelled = [(spot, label) for spot, (label, _) in zip(spots, named, strict=True)]
    return Finding(named[0][0], chance * named[0][1], chance, labelled, heat)
