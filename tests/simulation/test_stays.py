from itertools import groupby, pairwise

import pytest

from edge.simulation.light import DAY, HOUR, WEEK
from edge.simulation.stays import BinTruth, bin_at


def month(bay):
    return [bin_at(3, bay, seconds, 10) for seconds in range(0, int(30 * DAY), 300)]


@pytest.mark.parametrize("bay", [0, 1])
def test_each_bin_comes_empty_only_fills_and_leaves_a_gap(bay):
    visits = [
        list(run) for gone, run in groupby(month(bay), lambda t: t.level_pct is None) if not gone
    ]
    assert len(visits) > 30
    for visit in visits[1:-1]:
        levels = [truth.level_pct for truth in visit]
        assert len({truth.stay for truth in visit}) == 1
        assert levels[0] == 0
        assert levels[-1] > 85
        assert all(later >= earlier - 1e-9 for earlier, later in pairwise(levels))


def test_some_bins_overfill_and_most_do_not():
    truths = month(0)
    overfilled = {truth.stay for truth in truths if truth.label == "overfilled"}
    assert 0 < len(overfilled) < truths[-1].stay / 2


@pytest.mark.parametrize(("stop", "start"), [(16 * HOUR, DAY), (4 * DAY + 16 * HOUR, WEEK)])
def test_nothing_changes_at_night_or_at_the_weekend(stop, start):
    assert bin_at(3, 0, stop, 9) == bin_at(3, 0, (stop + start) / 2, 9) == bin_at(3, 0, start, 9)
    assert bin_at(3, 0, start + 2 * HOUR, 9) != bin_at(3, 0, start, 9)


def test_labels_are_those_of_a_data_set():
    labels = [BinTruth(0, level).label for level in (None, 0, 41.6, 100, 100.5)]
    assert labels == ["no_bin", "0", "42", "100", "overfilled"]
