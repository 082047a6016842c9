from functools import partial

import pytest

from benchmarks import bad_links

TRIALS = {
    "expired": partial(bad_links.expired, readings=3),
    "offline": partial(bad_links.offline, days=0.5),
    "flaky": partial(bad_links.flaky, drops=3, lossy_readings=10, stalls=0),
    "refusing": partial(bad_links.refusing, readings=5),
    "discarding": partial(bad_links.discarding, readings=5),
}


@pytest.mark.parametrize("name", TRIALS)
def test_the_fleet_ends_with_every_record(counts, name):
    count = counts[name].result()
    assert count.is_whole, count
