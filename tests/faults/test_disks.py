import subprocess
from functools import partial

import pytest

from benchmarks.bad_disks import run
from tests.rigs.disk import OWN_MOUNTS

HARMLESS = ("starts_read_only", "turns_read_only", "starts_damaged")
TRIALS = {name: partial(run, name, form="quick") for name in (*HARMLESS, "full", "turns_damaged")}


@pytest.fixture(scope="module", autouse=True)
def _mounts_of_our_own():
    if subprocess.run([*OWN_MOUNTS, "true"], capture_output=True, check=False).returncode:
        pytest.skip("this system allows no private mount")


@pytest.mark.parametrize("name", HARMLESS)
def test_no_record_is_lost(counts, name):
    count = counts[name].result()
    assert count.is_whole, count


def test_the_fleet_gets_every_record_from_a_full_disk(counts):
    count = counts["full"].result()
    assert count.received == count.made > 0


def test_damage_while_it_runs_costs_one_page_and_the_fleet_knows(counts):
    count = counts["turns_damaged"].result()
    assert 0 < count.reported_lost < 15
    assert count.stored == count.received == count.made - count.reported_lost
