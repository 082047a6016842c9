import numpy as np
import pytest

from edge.tasks.fill.head import Lessons, estimate, fit_head, left_out_estimates
from edge.tasks.fill.levels import CLASSES, OVER_THE_RIM, Span, level_class
from edge.tasks.fill.trust import Trust

LABELS = [Span(0, 0), *(Span(low, low + 9) for low in range(1, 100, 10)), OVER_THE_RIM, None]


def descriptors(labels, length, seed):
    """A smooth curve through feature space, with no bin off to one side."""
    levels = np.array([label.middle if label else -200 for label in labels])
    bumps = np.exp(-np.square((levels[:, None] - np.linspace(-200, 120, length)) / 12))
    return bumps + np.random.default_rng(seed).normal(0, 0.005, bumps.shape)


def lessons(labels, length=64):
    rows = np.arange(len(labels))
    return Lessons(descriptors(labels, length, seed=0), labels, rows, rows % 10)


@pytest.mark.parametrize("copies", [3, 8])
def test_all_13_classes_are_reached(copies):
    head = fit_head(lessons(LABELS * copies))
    found = [estimate(head, descriptor) for descriptor in descriptors(LABELS, 64, seed=1)]
    assert tuple(level_class(each.level_pct) for each in found) == CLASSES


def test_a_class_that_was_never_taught_is_never_given():
    head = fit_head(lessons(LABELS[1:-2] * 2))
    for descriptor in descriptors(LABELS, 64, seed=1) * 3:
        assert 0 <= estimate(head, descriptor).level_pct <= 100


def test_half_a_bin_is_unclear():
    both = descriptors([Span(41, 50), None], 64, seed=1)
    head = fit_head(lessons(LABELS * 3))
    assert [estimate(head, d).bin_unclear for d in (*both, both.mean(0))] == [False, False, True]


def test_left_out_estimates_cannot_learn_labels_that_are_noise():
    random = np.random.default_rng(0)
    levels, rows = random.uniform(0, 100, 60), np.arange(60)
    noise = Lessons(random.normal(size=(60, 200)), [Span(v, v) for v in levels], rows, rows % 10)
    found = [each.level_pct for each in left_out_estimates(noise)]
    assert np.abs(found - levels).mean() > 20


def test_confidence_is_the_record_at_that_distance():
    distances = np.linspace(0, 1, 100)
    trust = Trust(np.ones((1, 1)), 1, 0, distances, np.zeros(100, bool), distances < 0.5)
    assert trust.confidence(0.1, no_bin=False) == round(21 / 22, 2)
    assert trust.confidence(0.9, no_bin=False) == round(1 / 22, 2)
    assert trust.confidence(0.1, no_bin=True) == 0.5
