from functools import partial

import pytest

from benchmarks.bad_disks import TRIALS
from tests.rigs.mounts import require_ext4, require_own_mounts, with_own_mounts


@pytest.fixture(scope="module")
def trials():
    require_own_mounts()
    return {name: partial(with_own_mounts, TRIALS[name], is_quick=True) for name in TRIALS}


@pytest.mark.parametrize("name", ["starts_read_only", "turns_read_only", "starts_damaged"])
def test_no_record_is_lost(counts, name):
    count = counts[name].result()
    assert count.is_whole, count


def test_the_fleet_gets_every_record_from_a_full_disk(counts):
    count = counts["full"].result()
    assert count.received == count.made > 0


def test_the_fleet_gets_the_records_that_an_aborted_ext4_could_not_store(counts):
    require_ext4()
    count = counts["ext4"].result()
    assert count.received == count.made > count.stored > 0


def test_damage_while_it_runs_costs_one_page_and_the_fleet_knows(counts):
    count = counts["turns_damaged"].result()
    assert 0 < count.reported_lost < 15
    assert count.stored == count.received == count.made - count.reported_lost
