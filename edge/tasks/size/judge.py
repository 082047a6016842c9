"""A small perceptron that scores how likely an outline is to be one whole particle."""

from collections.abc import Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from edge.optics.frame import Pixels
from edge.tasks.chances import sigmoid
from edge.tasks.parts import pack, unpack
from edge.tasks.size.particles import Floats, Labels

# An outline is right from the second overlap with a true particle, and wrong below the first.
_OVERLAPS = 0.45, 0.85


@dataclass(frozen=True, eq=False)
class Judge:
    """The last row of `hidden` is its bias. `output` weighs the hidden units, the inputs and 1."""

    centre: Floats
    spread: Floats
    hidden: Floats
    output: Floats

    def logits(self, traits: Floats) -> Floats:
        return self._layers(traits)[1] @ self.output

    def arrays(self, name: str = "judge") -> dict[str, Floats]:
        return pack(self, f"{name}_")

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Floats], name: str = "judge") -> "Judge":
        return unpack(cls, arrays, f"{name}_")

    @classmethod
    def fit(
        cls,
        traits: Floats,
        right: Floats,
        weights: Floats,
        *,
        units: int,
        decay: float,
        prior: Floats | float = 0.0,
        rounds: int = 150,
    ) -> "Judge":
        """Its logits add to `prior`. `decay` draws them to 0, and counts as so many outlines."""
        from scipy.optimize import minimize

        centre, spread = traits.mean(0), traits.std(0) + 0.01
        inputs = traits.shape[1] + 1
        weights = (weights / weights.mean()).astype(np.float32)

        def judge_of(flat: Floats) -> "Judge":
            hidden, output = np.split(flat.astype(np.float32), [inputs * units])
            return cls(centre, spread, hidden.reshape(inputs, units), output)

        def loss(flat: Floats) -> tuple[float, Floats]:
            judge = judge_of(flat)
            scaled, both = judge._layers(traits)
            logits = both @ judge.output + prior
            miss = (weights * (sigmoid(logits) - right)).astype(np.float32)
            back = np.outer(miss, judge.output[:units]) * (1 - both[:, :units] ** 2)
            slope = np.concatenate([(scaled.T @ back).ravel(), miss @ both]) + decay * flat
            entropy = np.sum(weights * (np.logaddexp(0, logits) - right * logits), dtype=float)
            return entropy + decay / 2 * flat @ flat, slope

        start = np.random.default_rng(0).normal(0, 0.1, inputs * units + units + inputs)
        return judge_of(
            minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": rounds}).x
        )

    def _layers(self, traits: Floats) -> tuple[Floats, Floats]:
        scaled = ((traits - self.centre) / self.spread).clip(-5, 5)
        scaled = np.hstack([scaled, np.ones((len(traits), 1), np.float32)])
        return scaled, np.hstack([np.tanh(scaled @ self.hidden), scaled])


def mask_like(mask: Pixels, image: Pixels) -> Pixels:
    """At the size of `image`."""
    size = image.shape[1::-1]
    return cv2.resize(mask.astype(np.int32), size, interpolation=cv2.INTER_NEAREST_EXACT)


def rightness(labels: Labels, count: int, mask: Pixels) -> Floats:
    """From 0 to 1 for each label, by its best overlap with a particle of `mask`."""
    mask = mask_like(mask, labels)
    pairs, shared = np.unique_counts(labels.astype(np.int64) << 32 | mask.view(np.uint32))
    label, given = np.divmod(pairs, 1 << 32)
    number = np.unique_inverse(given).inverse_indices
    either = np.bincount(label, shared)[label] + np.bincount(number, shared)[number] - shared
    best = np.zeros(count)
    np.maximum.at(best, label, shared / either * (given > 0))
    return right_by_overlap(best)


def right_by_overlap(overlaps: Floats) -> Floats:
    return np.interp(overlaps, _OVERLAPS, (0, 1))
