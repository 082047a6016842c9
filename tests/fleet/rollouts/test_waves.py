from collections import Counter

import pytest

from edge.errors import InputError
from edge.fleet.rollouts.selection import in_turns
from edge.fleet.rollouts.waves import DEFAULT_WAVES, Tally, Verdict, judge, parse_waves
from edge.fleet.unit import Unit


@pytest.mark.parametrize(
    ("text", "targets", "ends"),
    [
        (DEFAULT_WAVES, 1, [1]),
        (DEFAULT_WAVES, 20, [1, 2, 10, 20]),
        (DEFAULT_WAVES, 10_000, [1, 1000, 5000, 10_000]),
        (" 5 , 1 %,500", 30, [1, 5, 30]),
    ],
)
def test_waves_end_with_all(text, targets, ends):
    assert parse_waves(text, targets) == ends


@pytest.mark.parametrize("text", ["", "0", "101%", "1,,2", "-1", "0.5", "half"])
def test_wrong_waves_are_refused(text):
    with pytest.raises(InputError, match="write them as"):
        parse_waves(text, 10)


@pytest.mark.parametrize(
    ("tally", "tolerate_pct", "verdict"),
    [
        (Tally(waiting=100), 0, Verdict(1, places=1)),
        (Tally(waiting=99, under_way=1), 0, Verdict(1)),
        (Tally(waiting=99, stalled=1), 0, Verdict(1, places=1)),
        (Tally(waiting=99, succeeded=1), 0, Verdict(2, places=9)),
        (Tally(waiting=99, failed=1), 99, Verdict(1, halt=True)),
        (Tally(waiting=90, succeeded=9, failed=1), 10, Verdict(2, places=1)),
        (Tally(waiting=90, succeeded=9, failed=1), 9, Verdict(2, halt=True)),
        (Tally(succeeded=99, stalled=1), 0, Verdict(3, places=1)),
        (Tally(succeeded=100), 0, Verdict(3, finished=True)),
    ],
)
def test_only_successes_end_a_wave(tally, tolerate_pct, verdict):
    assert judge([1, 10, 100], tally, tolerate_pct) == verdict


def test_an_early_wave_meets_every_site():
    sizes = {"large": 500, "small": 2, "tiny": 1}
    slots = [(Unit(site, str(n)), "bin") for site, size in sizes.items() for n in range(size)]

    turns = in_turns(slots)

    assert Counter(turns) == Counter(slots)
    assert {unit.site for unit, _ in turns[:3]} == set(sizes)
