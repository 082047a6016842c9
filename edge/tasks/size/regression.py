"""For method `shapes`: a judge whose hidden units stay as they were drawn.

Fitting it is a logistic regression, which has one best answer, so rounding cannot change the fit.
"""

import numpy as np

from edge.tasks.chances import sigmoid
from edge.tasks.size.judge import Judge, scaling_of
from edge.tasks.size.particles import Floats

_HIDDEN_SPREAD = 0.7
_ROWS_AT_ONCE = 8192
_MOST_STEPS = 50
_LEAST_STEP = 1e-3


def regress(traits: Floats, right: Floats, weights: Floats, *, units: int, decay: float) -> Judge:
    """By Newton's method. `decay` draws the logits to 0, and counts as so many rows."""
    inputs = traits.shape[1] + 1
    hidden = np.random.default_rng(0).normal(0, _HIDDEN_SPREAD, (inputs, units)).astype(np.float32)
    output: Floats = np.zeros(units + inputs)
    step = np.zeros_like(output)
    drawn = Judge(*scaling_of(traits), hidden, output)
    weights = weights / weights.mean()

    def loss_and_step(output: Floats) -> tuple[float, Floats]:
        loss, slope, bend = decay / 2 * output @ output, decay * output, decay * np.eye(len(output))
        for start in range(0, len(traits), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            terms = drawn.terms(traits[rows]).astype(float)
            logits = terms @ output
            chances = sigmoid(logits)
            loss += weights[rows] @ (np.logaddexp(0, logits) - right[rows] * logits)
            slope += (weights[rows] * (chances - right[rows])) @ terms
            terms *= np.sqrt(weights[rows] * chances * (1 - chances))[:, None]
            bend += terms.T @ terms
        return float(loss), -np.linalg.solve(bend, slope)

    least = np.inf
    for _ in range(_MOST_STEPS):
        loss, next_step = loss_and_step(output + step)
        if loss <= least:
            output, least, step = output + step, loss, next_step
        else:
            step = step / 2
        if np.abs(step).max() < _LEAST_STEP:
            break
    return Judge(drawn.centre, drawn.spread, hidden, output.astype(np.float32))
