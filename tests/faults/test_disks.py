import subprocess

import pytest

from benchmarks.bad_disks import run
from tests.rigs.disk import OWN_MOUNTS


@pytest.fixture(autouse=True)
def _mounts_of_our_own():
    if subprocess.run([*OWN_MOUNTS, "true"], capture_output=True, check=False).returncode:
        pytest.skip("this system allows no private mount")


def test_the_fleet_gets_every_record_from_a_full_disk(tmp_path):
    count = run("full", tmp_path, "quick")
    assert count.received == count.made > 0


@pytest.mark.parametrize("trial", ["starts_read_only", "turns_read_only", "starts_damaged"])
def test_no_record_is_lost(trial, tmp_path):
    count = run(trial, tmp_path, "quick")
    assert count.is_whole, count


def test_damage_while_it_runs_costs_one_page_and_the_fleet_knows(tmp_path):
    count = run("turns_damaged", tmp_path, "quick")
    assert 0 < count.reported_lost < 15
    assert count.stored == count.received == count.made - count.reported_lost
