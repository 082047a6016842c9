"""Where strangers begin, and what a score is worth. Both are set from samples left out."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from edge.tasks.sort.recognition import Array, Verdict

# The share of good parts that may be refused: where kinds overlap, and where they stand apart.
_REFUSED = 0.0003, 0.015
# The share of one kind's samples that the others would refuse, at which each of those holds.
_APART = 0.15, 0.35
_LEAST_SPREAD = 0.2
# No part is a stranger within a third of the way to the nearest other kind.
_ROOM = np.log(3)


@dataclass(frozen=True)
class Caution:
    # Of the logarithm of the distance.
    limit: float
    spread: float
    # From scores to log odds.
    sharpness: float

    @classmethod
    def fit(cls, scores: Array, distances: Array, kinds: Array) -> "Caution":
        """A row for each sample that was left out, and a column for each kind."""
        own = np.eye(scores.shape[1], dtype=bool)[kinds]
        known = distances[np.arange(len(kinds)), scores.argmax(axis=1)]
        spread = max(float(known.std()), _LEAST_SPREAD)
        limit = _exceeded_by(_REFUSED[1], known, spread)
        if scores.shape[1] > 1:
            # To the other kinds, each sample is a stranger. Where a tight limit would let it
            # through anyway, that limit only costs good parts.
            strange = np.where(own, np.inf, distances).min(axis=1)
            share = np.exp(np.interp(np.mean(strange > limit), _APART, np.log(_REFUSED)))
            limit = max(_exceeded_by(share, known, spread), np.quantile(strange, 0.05) - _ROOM)
        return cls(float(limit), spread, _sharpness(scores, own))

    def judge(self, scores: Array, distances: Array) -> Verdict:
        chances = _softmax(self.sharpness * scores)
        beyond = float(distances[scores.argmax()]) - self.limit
        # Even at the limit, and 0.98 at a quarter of a spread to either side.
        strange = 0.5 + 0.5 * float(np.tanh(8 * beyond / self.spread))
        confidence = strange if beyond > 0 else float(chances.max()) * (1 - strange)
        return Verdict(chances, beyond > 0, confidence)


def _exceeded_by(share: float, values: Array, spread: float) -> float:
    """The quantile, carried on as a normal tail where there are too few values to show it."""
    shown = max(share, 1 / (len(values) + 1))
    deviations = NormalDist().inv_cdf(shown) - NormalDist().inv_cdf(share)
    return float(np.quantile(values, 1 - shown, method="weibull")) + spread * deviations


def _sharpness(scores: Array, own: Array) -> float:
    # Samples that were all named rightly do not prove that the next will be.
    doubt = 1 / (len(own) + 2)
    targets = own * (1 - doubt) + doubt / own.shape[1]
    tries = np.geomspace(1, 40, 60)
    losses = [-(targets * np.log(_softmax(sharpness * scores))).sum() for sharpness in tries]
    return float(tries[np.argmin(losses)])


def _softmax(logits: Array) -> Array:
    powers = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)
