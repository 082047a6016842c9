"""A small perceptron that scores how likely an outline is to be one whole particle."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from edge.optics.frame import Pixels
from edge.tasks.chances import sigmoid
from edge.tasks.parts import pack, unpack
from edge.tasks.size.particles import Floats, Labels

# An outline is right from the second overlap with a true particle, and wrong below the first.
_OVERLAPS = 0.45, 0.85
# In standard deviations. A trait further out counts no more.
_FARTHEST = 5


@dataclass(frozen=True, eq=False)
class Judge:
    """The last row of `hidden` is its bias. `output` weighs the hidden units, the inputs and 1."""

    centre: Floats
    spread: Floats
    hidden: Floats
    output: Floats

    def logits(self, traits: Floats) -> Floats:
        return self.terms(traits) @ self.output

    def terms(self, traits: Floats) -> Floats:
        """What `output` weighs."""
        scaled = _scaled(traits, self.centre, self.spread)
        return np.hstack([np.tanh(scaled @ self.hidden), scaled])

    def logits_of_planes(self, planes: Iterable[Pixels]) -> Pixels:
        """For a judge with no hidden units. A plane a trait, of which one is held at a time."""
        weights, reach = self.output[:-1] / self.spread, _FARTHEST * self.spread
        total = self.output[-1] - weights @ self.centre
        ranges = zip(self.centre - reach, self.centre + reach, strict=True)
        for plane, weight, bounds in zip(planes, weights, ranges, strict=True):
            term = plane.clip(*bounds)
            term *= weight
            total += term
        return np.asarray(total)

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
        rounds: int,
    ) -> "Judge":
        """Its logits add to `prior`. `decay` draws them to 0, and counts as so many outlines."""
        from scipy.optimize import minimize

        centre, spread = scaling_of(traits)
        scaled = np.ascontiguousarray(_scaled(traits, centre, spread).T)
        inputs = len(scaled)
        weights, right, prior = (
            np.asarray(values, np.float32) for values in (weights / weights.mean(), right, prior)
        )

        def layers(flat: Floats) -> tuple[Floats, Floats]:
            hidden, output = np.split(flat.astype(np.float32), [inputs * units])
            return hidden.reshape(inputs, units), output

        def loss(flat: Floats) -> tuple[float, Floats]:
            hidden, output = layers(flat)
            active = np.tanh(hidden.T @ scaled)
            logits = output[:units] @ active + output[units:] @ scaled + prior
            miss = weights * (sigmoid(logits) - right)
            back = scaled @ ((1 - active**2) * miss).T * output[:units]
            slope = np.concatenate([back.ravel(), active @ miss, scaled @ miss]) + decay * flat
            softplus = logits.clip(0) + np.log1p(np.exp(-np.abs(logits)))
            entropy = np.sum(weights * (softplus - right * logits), dtype=float)
            return entropy + decay / 2 * flat @ flat, slope

        start = np.random.default_rng(0).normal(0, 0.1, inputs * units + units + inputs)
        best = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": rounds})
        return cls(centre, spread, *layers(best.x))


def scaling_of(traits: Floats) -> tuple[Floats, Floats]:
    """A judge's centre and spread."""
    return traits.mean(0), traits.std(0) + 0.01


def _scaled(traits: Floats, centre: Floats, spread: Floats) -> Floats:
    """With a last column of ones, for the bias."""
    scaled = ((traits - centre) / spread).clip(-_FARTHEST, _FARTHEST)
    return np.hstack([scaled, np.ones((len(traits), 1), np.float32)])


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
