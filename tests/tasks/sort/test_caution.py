import numpy as np
import pytest

from edge.tasks.sort.caution import Caution


def left_out(gap, own=(0, 0), count=4000):
    """Two kinds, each `gap` farther from the other than from its own."""
    kinds = np.arange(count) % 2
    near = np.take(own, kinds) + np.random.default_rng(0).normal(0, 0.3, count)
    return np.eye(2)[kinds], near[:, None] + gap * (1 - np.eye(2)[kinds]), kinds


@pytest.mark.parametrize(("gap", "fewest", "most"), [(1.5, 0.02, 0.03), (0.1, 0, 0.001)])
def test_good_parts_are_given_up_only_where_that_keeps_strangers_out(gap, fewest, most):
    scores, distances, kinds = left_out(gap)
    caution = Caution.fit(scores, distances, kinds)
    refused = np.mean([caution.judge(*row).stranger for row in zip(scores, distances, strict=True)])
    assert fewest <= refused <= most


def test_a_kind_that_varies_does_not_loosen_a_uniform_one():
    uniform, varied = Caution.fit(*left_out(3, own=(-4, 0))).limits
    assert uniform < varied - 2


def test_with_few_samples_one_far_one_does_not_let_strangers_in():
    scores, distances, kinds = left_out(1.2, count=50)
    distances[0] += 2
    caution = Caution.fit(scores, distances, kinds)
    assert caution.judge(scores[0], np.array([1.0, 1.2])).stranger
    assert not caution.judge(scores[0], np.array([0.3, 1.5])).stranger
