import numpy as np
import pytest

from edge.inference.arrays import unit
from edge.tasks.fill.familiarity import left_out_distances
from edge.tasks.fill.lessons import Lessons
from edge.tasks.fill.levels import CLASSES, OVER_THE_RIM, Span, level_class
from edge.tasks.fill.regression import fit_head, principal_axes
from edge.tasks.fill.trust import Trust

LABELS = [Span(0, 0), *(Span(low, low + 9) for low in range(1, 100, 10)), OVER_THE_RIM, None]


def descriptors(labels, seed):
    """A smooth curve through feature space, with no bin off to one side."""
    levels = np.array([label.middle if label else -200 for label in labels])
    bumps = np.exp(-np.square((levels[:, None] - np.linspace(-200, 120, 64)) / 12))
    return (bumps + np.random.default_rng(seed).normal(0, 0.005, bumps.shape))[:, None]


def fit(labels, described=None):
    rows = np.arange(len(labels))
    described = descriptors(labels, seed=0) if described is None else described
    lessons = Lessons(labels, rows, rows % 10, independent=True)
    distances = [left_out_distances(unit(described), lessons.folds)]
    return fit_head(lessons, described[:, None], principal_axes(described[:, 0]), distances)


@pytest.mark.parametrize("copies", [3, 8])
def test_all_13_classes_are_reached(copies):
    head, _ = fit(LABELS * copies)
    found = [head.estimate(descriptor, 0) for descriptor in descriptors(LABELS, seed=1)]
    assert tuple(level_class(each.level_pct) for each in found) == CLASSES


def test_a_class_that_was_never_taught_is_never_given():
    head, _ = fit(LABELS[1:-2] * 2)
    for descriptor in descriptors(LABELS, seed=1) * 3:
        assert 0 <= head.estimate(descriptor, 0).level_pct <= 100


def test_half_a_bin_is_unclear():
    both = descriptors([Span(41, 50), None], seed=1)
    head, _ = fit(LABELS * 3)
    assert [head.estimate(d, 0).bin_unclear for d in (*both, both.mean(0))] == [False, False, True]


def test_left_out_estimates_cannot_learn_labels_that_are_noise():
    random = np.random.default_rng(0)
    levels = random.uniform(0, 100, 60)
    _, (left_out,) = fit([Span(v, v) for v in levels], random.normal(size=(60, 1, 200)))
    assert np.abs([each.level_pct for each in left_out] - levels).mean() > 20


def test_confidence_is_the_record_at_that_distance():
    distances = np.linspace(0, 1, 100)
    trust = Trust(distances, np.zeros(100, bool), distances < 0.5)
    assert trust.share_right(0.1, no_bin=False) == 21 / 22
    assert trust.share_right(0.9, no_bin=False) == 1 / 22
    assert trust.share_right(0.1, no_bin=True) == 0.5


def test_the_photos_of_one_new_stay_count_as_one_trial():
    trust = Trust(np.zeros(20), np.zeros(20, bool), np.ones(20, bool), np.arange(20) // 10)
    assert trust.share_right(0, no_bin=False) == 3 / 4


def test_a_new_stay_is_not_judged_by_photos_of_taught_ones():
    clusters = np.arange(-30, 2)
    trust = Trust(np.where(clusters < 0, 0.1, 0.3), np.zeros(32, bool), clusters < 0, clusters)
    assert trust.share_right(0.05, no_bin=False) == 21 / 22
    assert trust.share_right(0.11, no_bin=False) == 1 / 4


def test_a_new_stay_is_judged_by_every_stay_and_not_by_the_nearest():
    stays = np.arange(120) // 30
    trust = Trust(0.1 + stays / 10, np.zeros(120, bool), stays == 0, stays)
    assert trust.share_right(0.1, no_bin=False) == 2 / 6
