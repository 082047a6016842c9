from functools import partial

import pytest

from benchmarks import bad_links

# The two stalls go first: each waits out the daemon's real 30 s while the others run.
TRIALS = {
    "stalled": bad_links.stalled,
    "unanswered": bad_links.unanswered,
    "expired": partial(bad_links.expired, readings=3),
    "offline": partial(bad_links.offline, cycles=4),
    "flaky": partial(bad_links.flaky, drops=3, lossy_readings=10),
    "refusing": partial(bad_links.refusing, readings=5),
    "discarding": partial(bad_links.discarding, readings=5),
}


@pytest.fixture(scope="module")
def trials():
    return TRIALS


@pytest.mark.parametrize("name", TRIALS)
def test_the_fleet_ends_with_every_record(counts, name):
    count = counts[name].result()
    assert count.is_whole, count
