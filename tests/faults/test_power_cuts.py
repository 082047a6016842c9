"""The quick form of benchmarks/power_cuts.py: the cut is ext4's, and needs no virtual machine."""

import shutil
from functools import partial
from pathlib import Path

import pytest

from benchmarks.update_kills import kill_at_each_step
from edge.store.database import DATABASE, MIGRATIONS
from edge.store.reader import read_records
from tests.rigs.mounts import require_ext4, with_own_mounts
from tests.rigs.old_store import OLD_VERSION, version_of, write_old_store
from tests.rigs.power import Power
from tests.rigs.updates import Publisher, over_socket, reaches

LOG = f"{DATABASE}-wal"


def measuring(trial, skipping_syncs_of=None):
    """The first cut meets the making of the database. The second finds no record sent."""
    power = Power(trial)
    trial.configure()
    power.disk.sync()
    power.cut_before_sync(LOG, 2)
    trial.broker.kill()
    with power.cut_after(skipping_syncs_of):
        trial.measure(5)
    trial.broker.start()
    trial.start_fleet()
    with power.cut_after():
        trial.wait_until_sent()
        trial.measure(5)
    trial.start()
    trial.stop()
    assert not any(unmatched := trial.unmatched_photos()), unmatched
    trial.start()


def migrating(trial):
    """Each cut comes one sync later than the last, until the migration has been committed."""
    power = Power(trial)
    trial.configure()
    old = write_old_store(trial.data, 1000)
    power.disk.sync()
    versions = []
    while len(MIGRATIONS) not in versions:
        power.cut_before_sync(LOG, len(versions) + 1)
        versions.append(version_of(trial.data))
        assert list(read_records(trial.data, to_seq=len(old))) == old
    # The first sync is of the log's header, and the second would have committed the migration.
    assert versions[:2] == [OLD_VERSION] * 2, versions
    trial.start_fleet()
    trial.start()
    trial.measure(1)


def updating(trial, stock):
    power, publisher, stock = Power(trial), Publisher(trial.folder), Path(stock)
    shutil.copytree(stock / "frames", trial.unit / "frames")
    shutil.copy(stock / "old.perch", trial.unit)
    trial.configure({"bin": "task: fill, every: 100ms, model: old.perch"}, more=publisher.section)
    power.disk.sync()
    trial.start_fleet()
    bundle = publisher.model(stock / "better.perch")
    models = kill_at_each_step(trial.config, bundle, lambda _: power.cut_after())
    assert (models["receiving"], models["installed"]) == ("old", "better"), models
    trial.start()
    assert reaches(over_socket(trial.data), "bin")["state"] == "installed"
    assert {r["status"] for r in trial.stored() if r["kind"] == "reading"} == {"ok"}


@pytest.fixture(scope="module")
def trials(request):
    require_ext4()
    return {
        "updating": partial(with_own_mounts, updating, stock=str(request.getfixturevalue("stock"))),
        "measuring": partial(with_own_mounts, measuring),
        "migrating": partial(with_own_mounts, migrating),
        "unsynced": partial(with_own_mounts, measuring, skipping_syncs_of=DATABASE),
    }


@pytest.mark.parametrize("name", ["measuring", "migrating", "updating"])
def test_power_cuts_lose_no_record(counts, name):
    count = counts[name].result()
    assert count.is_whole, count


def test_without_the_stores_syncs_the_trial_reports_the_loss(counts):
    with pytest.raises(AssertionError, match=r"the cut lost records: \d+ made, \d+ stored"):
        counts["unsynced"].result()
