"""From a classifier's scores to chances."""

import numpy as np

from edge.inference.arrays import Array

_SHARPNESSES = np.geomspace(0.1, 100, 40)


def chances(scores: Array) -> Array:
    powers = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


def sigmoid(logits: Array) -> Array:
    """By way of tanh, which cannot overflow."""
    return 0.5 + 0.5 * np.tanh(logits / 2)


def best_sharpness(left_out_scores: Array, kinds: Array) -> float:
    """The factor on the scores that makes their chances truest on samples left out."""
    count, classes = left_out_scores.shape
    # Laplace's rule: a few trials, all right, are no certainty.
    truth = (count * np.eye(classes)[kinds] + 1) / (count + classes)
    fits = [np.sum(truth * np.log(chances(s * left_out_scores) + 1e-12)) for s in _SHARPNESSES]
    return float(_SHARPNESSES[np.argmax(fits)])
