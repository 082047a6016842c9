"""Where strangers begin, and what a score is worth. Both are set from samples left out."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from edge.inference.arrays import Array
from edge.tasks.chances import best_sharpness, chances, sigmoid
from edge.tasks.sort.recognition import Verdict

# The share of good parts that may be refused: where kinds overlap, and where they stand apart.
_REFUSED = 0.0005, 0.025
# With few samples the farthest one alone would set the limit, so up to this share is given up.
_REFUSED_OF_FEW = 0.04
# The chance that a stranger lies farther off than a good part, at which each of those holds.
_APART = 0.78, 0.88
_LEAST_SPREAD = 0.2
# A kind is allowed at most three times the distance of its own farthest sample,
_OWN_SLACK = np.log(3)
# and at least a thirtieth of that between kinds, however alike its samples were.
_LEAST_ROOM = -np.log(30)


@dataclass(frozen=True)
class Caution:
    # For each kind. These and the spread are of the logarithm of the distance.
    limits: list[float]
    spread: float
    # From scores to log odds.
    sharpness: float

    @classmethod
    def fit(cls, scores: Array, distances: Array, kinds: Array) -> "Caution":
        """A row for each sample that was left out, and a column for each kind."""
        own = np.eye(scores.shape[1], dtype=bool)[kinds]
        known = distances[np.arange(len(kinds)), scores.argmax(axis=1)]
        by_kind = [known[members] for members in own.T]
        within = np.concatenate([values - np.median(values) for values in by_kind])
        spread = max(float(np.quantile(within, 0.84)), _LEAST_SPREAD)
        share = float(np.clip(2 / len(known), _REFUSED[1], _REFUSED_OF_FEW))
        least = -np.inf
        if len(by_kind) > 1:
            # To the other kinds, each sample is a stranger. Where a tight limit would let it
            # through anyway, that limit only costs good parts.
            strange = np.where(own, np.inf, distances).min(axis=1)
            apart = np.searchsorted(np.sort(known), strange).mean() / len(known)
            share = np.exp(np.interp(apart, _APART, np.log([_REFUSED[0], share])))
            least = np.quantile(strange, 0.05) + _LEAST_ROOM
        shared = _exceeded_by(share, known, spread)
        limits = [max(min(shared, values.max() + _OWN_SLACK), least) for values in by_kind]
        return cls(list(map(float, limits)), spread, best_sharpness(scores, kinds))

    def judge(self, scores: Array, distances: Array) -> Verdict:
        shares = chances(self.sharpness * scores)
        beyond = float(distances[scores.argmax()]) - self.limits[scores.argmax()]
        # One half at the limit, and 0.98 a quarter of a spread beyond it.
        strange = float(sigmoid(np.asarray(16 * beyond / self.spread)))
        confidence = strange if beyond > 0 else float(shares.max()) * (1 - strange)
        return Verdict(shares, beyond > 0, confidence)


def _exceeded_by(share: float, values: Array, spread: float) -> float:
    """The quantile, carried on as a normal tail where there are too few values to show it."""
    shown = max(share, 1 / (len(values) + 1))
    deviations = NormalDist().inv_cdf(shown) - NormalDist().inv_cdf(share)
    return float(np.quantile(values, 1 - shown, method="weibull")) + spread * deviations
