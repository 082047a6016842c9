import numpy as np

from edge.tasks.fill.coverage import Coverage, check_full_is_taught, find_coverage
from edge.tasks.fill.head import Estimate
from edge.tasks.fill.levels import Span
from edge.tasks.fill.trust import Trust

# All its trials were right, which gives a confidence of 0.95.
TRUST = Trust(np.full(18, 0.1), np.zeros(18, bool), np.ones(18, bool))


def taught(*levels, start=None):
    return find_coverage([None, *(Span(level, level) for level in levels)], start)


def read(coverage, level, distance=0.1):
    reading = TRUST.reading(Estimate(level), distance, None, coverage)
    return reading.reason, reading.values["confidence"]


def test_levels_far_from_every_label_are_gaps():
    assert taught(0, 25, 50, 75, 100).gaps.tolist() == []
    coverage = find_coverage([Span(0, 0), Span(51, 60)])
    assert coverage.gaps.tolist() == [[16, 35], [76, 100]]
    assert taught(100, start=coverage).gaps.tolist() == [[16, 35], [76, 84]]


def test_a_reading_at_the_last_label_before_an_untaught_end_is_uncertain():
    low, high = taught(0, 25, 50), taught(50, 75, 100)
    assert read(low, 45) == read(high, 55) == ("untaught_level", 0)
    assert read(low, 0) == read(high, 100) == (None, 0.62)
    assert read(low, None) == (None, 0.5)


def test_labels_from_1_10_to_81_90_leave_no_reading_in_doubt():
    coverage = find_coverage([Span(low, low + 9) for low in range(1, 90, 10)])
    assert {read(coverage, level) for level in range(101)} == {(None, 0.95)}


def test_training_warns_of_a_full_alarm_above_every_label(caplog):
    labels = [None, Span(1, 10), Span(81, 90)]
    check_full_is_taught(labels, full_pct=80)
    assert not caplog.text
    check_full_is_taught(labels, full_pct=95)
    assert "is 85.5%, so the alarm `full` at 95% may come late or never" in caplog.text
    check_full_is_taught([Span(91, 100)], full_pct=95)
    assert "is 95.5%" in caplog.text


def test_a_near_copy_of_a_taught_photo_is_trusted():
    assert read(taught(0, 25, 50), 50, distance=0) == (None, 0.95)


def test_a_gap_between_labels_only_lowers_the_confidence_beside_it():
    coverage = taught(0, 25, 50, 100)
    assert [read(coverage, level) for level in (0, 50)] == [(None, 0.95), (None, 0.58)]


def test_two_models_together_can_cover_the_scale():
    assert read(taught(75, 100, start=taught(0, 25, 50)), 60) == (None, 0.95)


def test_a_model_that_stores_only_its_gaps_keeps_its_readings():
    coverage = Coverage(gaps=np.array([[71, 100]]))
    assert [read(coverage, level) for level in (20, 55)] == [(None, 0.95), (None, 0.47)]
