import numpy as np
import pytest

from edge.tasks.size.regression import regress

RNG = np.random.default_rng(0)
TRAITS = RNG.normal(3, 2, (10_000, 3)).astype(np.float32)
IN_A_BALL = np.linalg.norm(TRAITS - 3, axis=1) < 3


def fit(traits, right, units):
    return regress(traits, right, np.ones(len(right)), units=units, decay=0.1)


def test_it_learns_a_curved_border_and_rounding_changes_nothing():
    logits = fit(TRAITS, IN_A_BALL, 48).logits(TRAITS)
    again = fit(np.nextafter(TRAITS, 0), IN_A_BALL, 48).logits(TRAITS)

    assert np.mean((logits > 0) == IN_A_BALL) > 0.97
    assert again == pytest.approx(logits, abs=0.01)


def test_planes_get_the_logits_of_their_rows():
    judge = fit(TRAITS, TRAITS[:, 0] > TRAITS[:, 1], 0)
    far_out = 5 * TRAITS

    logits = judge.logits_of_planes(far_out.T.reshape(3, 100, 100))

    assert logits.ravel() == pytest.approx(judge.logits(far_out), abs=1e-3)
