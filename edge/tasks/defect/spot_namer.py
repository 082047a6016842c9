"""Names a spot, or calls it `unknown` where it has too little of the look of any taught kind."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from edge.inference.arrays import Array, unit
from edge.tasks.chances import best_sharpness
from edge.tasks.defect.labels import UNKNOWN
from edge.tasks.defect.namer import Namer, Temper, fit_namer, try_namer
from edge.tasks.defect.novelty import centred

_TEMPER = Temper(penalty=10, slack=0.3)
_SHAPE_WEIGHT = 0.3
# Of the spotter's log odds, beside the ridge head's scores.
_VOTE_WEIGHT = 0.1
# A look is mostly that of the spot's most novel cells.
_FOCUS = 4
# Where kinds are hard to tell apart, this share of rightly named spots is given up as unknown.
_GIVEN_UP_PCT = 8
# Any two defects can be this alike, however loosely a few examples agree.
_CHANCE_LIKENESS = 0.27


@dataclass(frozen=True, eq=False)
class Description:
    """Of one spot, or a row a spot."""

    # What sets the spot apart from its photo; its width, its length and its way to the rim.
    traits: Array
    # Of length 1.
    look: Array
    # The spotter's, a column a label.
    votes: Array

    def rows(self, chosen: Array) -> "Description":
        return Description(self.traits[chosen], self.look[chosen], self.votes[chosen])


@dataclass(frozen=True, eq=False)
class Typical:
    """Each label's mean look, and the cosine to it that a spot needs to bear that name."""

    looks: Array
    least: Array


@dataclass(frozen=True, eq=False)
class SpotNamer:
    """Early models have no `typical`, and name by `namer` alone."""

    namer: Namer
    typical: Typical | None

    def assess(self, spots: Description) -> tuple[Array, Array]:
        """As `Namer.assess`."""
        scores, strangeness = self.namer.assess(spots.traits)
        if self.typical is None:
            return scores, strangeness
        scores = scores + _VOTE_WEIGHT * spots.votes
        likeness = np.sum(spots.look * self.typical.looks[scores.argmax(axis=1)], axis=1)
        return scores, np.maximum(strangeness, (1 - likeness) / (1 - self.typical.least))

    def name(self, spots: Description, names: Sequence[str]) -> list[tuple[str, float]]:
        """Each one's label and confidence."""
        return [self.namer.name(*each, names) for each in zip(*self.assess(spots), strict=True)]


def describe(cells: Array, novelty: Array, votes: Array, spot: Array) -> Description:
    """`votes` has the spotter's log odds for each cell and label."""
    own, places = centred(cells)[spot], np.argwhere(spot)
    spreads = np.linalg.eigvalsh(np.cov(places.T, bias=True) + np.eye(2) / 12)
    to_rim = np.minimum(places, np.array(spot.shape) - 1 - places).min()
    shape = _SHAPE_WEIGHT * np.log([*spreads, 1 + to_rim])
    focus = np.exp(_FOCUS * (novelty[spot] - novelty[spot].max()))
    traits = np.append(unit(own.mean(axis=0)), shape).astype(np.float32)
    return Description(traits, unit(focus @ own), votes[spot].max(axis=0))


def stacked(spots: Sequence[Description]) -> Description:
    return Description(*map(np.stack, zip(*(vars(spot).values() for spot in spots), strict=True)))


def fit_spot_namer(
    examples: Description,
    rows: Array,
    hottest: Description,
    kinds: Array,
    names: Sequence[str],
    folds: Sequence[Array],
) -> tuple[SpotNamer, list[str]]:
    """Also what each photo's hottest spot is called when it is left out.

    `rows` has each example's photo. `hottest`, `kinds` and each fold have a row a photo.
    """
    truth, classes = kinds[rows], len(names)
    scale = np.ones(examples.traits.shape[1], np.float32)
    left_out = [fold[rows] for fold in folds]
    namer = try_namer(examples.traits, scale, truth, classes, left_out, _TEMPER).namer

    def typical(chosen: Array) -> Typical:
        sums = np.eye(classes, dtype=np.float32)[truth[chosen]].T @ examples.look[chosen]
        return Typical(unit(sums), np.asarray(0.0))

    trials = []
    scores, likenesses = np.zeros((2, len(rows), classes))
    for fold, out in zip(folds, left_out, strict=True):
        if not out.all():
            head = fit_namer(examples.traits[~out], scale, truth[~out], classes, _TEMPER.penalty)
            head, known = replace(head, limit=namer.limit), typical(~out)
            scores[out] = SpotNamer(head, known).assess(examples.rows(out))[0]
            likenesses[out] = examples.look[out] @ known.looks.T
            trials.append((fold, head, known))
    least = np.asarray(_least_likeness(likenesses, truth, scores.argmax(axis=1) == truth))
    said = np.full(len(kinds), UNKNOWN, object)
    for fold, head, known in trials:
        others = SpotNamer(head, replace(known, least=least))
        said[fold] = [label for label, _ in others.name(hottest.rows(fold), names)]
    if (tried := scores.any(axis=1)).any():
        namer = replace(namer, sharpness=np.asarray(best_sharpness(scores[tried], truth[tried])))
    return SpotNamer(namer, replace(typical(np.ones(len(rows), bool)), least=least)), list(said)


def _least_likeness(likenesses: Array, truth: Array, right: Array) -> float:
    """From spots left out. To the other kinds, each of them stands in for a stranger."""
    if not right.any():
        return 0
    is_own = np.eye(likenesses.shape[1], dtype=bool)[truth]
    own, other = likenesses[is_own][right], np.where(is_own, 0, likenesses).max(axis=1)
    halfway = (np.median(own) + np.median(other)) / 2
    return float(min(max(np.percentile(own, _GIVEN_UP_PCT), _CHANCE_LIKENESS), halfway, 0.99))
