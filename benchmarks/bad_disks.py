"""The whole daemon on a disk that fails. Name trials to run only those; `ext4` needs root."""

import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from edge.store.settings import StorageSettings
from edge.store.store import Store
from tests.rigs.broker import wait_until
from tests.rigs.disk import Disk, Ext4
from tests.rigs.mounts import with_own_mounts
from tests.rigs.records import reading
from tests.rigs.trial import HEADING, PATIENCE_S, Trial
from tests.rigs.whole_unit import WholeUnit

_BACKLOG = 3000


def full(trial: Trial, is_quick: bool) -> None:
    """It fills while records wait, is full at the next start, and at last takes the reserve too."""
    disk = Disk(trial.unit)
    trial.broker.kill()
    (unit := WholeUnit(trial, is_quick)).start()
    trial.measure(unit.readings)
    disk.fill()
    before = trial.measure(unit.readings)
    assert before["durable"]
    trial.stop()
    disk.fill()
    trial.broker.start()
    unit.start(compiling=True)
    unit.goes_on(ailing=True)
    assert (count := trial.count()).received == count.made > before["last_seq"]
    disk.make_room()
    if is_quick:
        return
    trial.wait_for(lambda status: status["durable"] and not status["disk"]["short"])
    unit.goes_on(ailing=False)
    for _ in range(2):
        disk.fill()
        unit.goes_on(ailing=True)
    disk.make_room()
    trial.wait_for(lambda status: status["durable"])


def starts_read_only(trial: Trial, is_quick: bool) -> None:
    """After a kill, with records that have not been sent, and a station that is new to Modbus."""
    disk = Disk(trial.unit)
    trial.broker.freeze()
    (unit := WholeUnit(trial, is_quick)).start()
    unsent = trial.measure(unit.readings)["last_seq"]
    trial.kill()
    trial.change({("stations", "new"): {"task": "fill", "camera": "hall", "every": "300ms"}})
    disk.remount("ro")
    trial.broker.thaw()
    unit.start(compiling=True)
    unit.goes_on(ailing=True)
    assert not trial.status()["durable"]
    assert trial.count().received > unsent
    assert trial.at_fleet("SELECT 1 FROM records WHERE json_extract(body, '$.durable') = false")
    disk.remount("rw")
    trial.wait_for(lambda status: status["durable"])
    unit.goes_on(ailing=False)


def turns_read_only(trial: Trial, is_quick: bool) -> None:
    """Twice. The fleet misses all of the second time, so only a later status can tell of it."""
    disk = Disk(trial.unit)
    (unit := WholeUnit(trial, is_quick)).start()
    trial.measure(unit.readings)
    if not is_quick:
        disk.fail_under(trial.daemon)
        unit.goes_on(ailing=True)
        disk.recover_under(trial.daemon)
        trial.wait_for(lambda status: status["durable"])
        unit.goes_on(ailing=False)
    trial.kill_fleet()
    disk.fail_under(trial.daemon)
    assert not trial.measure(unit.readings)["durable"]
    disk.recover_under(trial.daemon)
    trial.stop()
    unit.start()
    trial.wait_for(lambda status: 0 < status["last_seq"] == status["sent_seq"])
    trial.broker.kill()
    trial.broker.start()
    trial.start_fleet()


def ext4(trial: Trial, is_quick: bool) -> None:
    """It aborts under the daemon, which is then restarted. Records in memory are only sent."""
    disk = Ext4(trial.unit)
    (unit := WholeUnit(trial, is_quick)).start()
    trial.measure(unit.readings)
    disk.abort()
    for is_restart in (False, True):
        if is_restart:
            unit.start()
        unit.goes_on(ailing=True)
        assert not trial.status()["durable"]
        trial.count()
        trial.stop()
    disk.mount_again()
    unit.start()
    unit.goes_on(ailing=False)


def _with_backlog(trial: Trial, is_quick: bool) -> WholeUnit:
    unit = WholeUnit(trial, is_quick)
    with closing(Store(trial.data, "press-3", "plant-a", StorageSettings())) as store:
        store.commit([reading()] * _BACKLOG)
        trial.note(store.origin.store, _BACKLOG)
    return unit


def _overwrite(trial: Trial, page: int) -> None:
    # Closing the file in this process would release the locks that SQLite holds on it.
    where = (f"of={trial.data / 'perch.db'}", "bs=4096", f"seek={page - 1}", "conv=notrunc")
    subprocess.run(["dd", *where, "status=none"], input=b"\xff" * 4096, check=True)


def starts_damaged(trial: Trial, is_quick: bool) -> None:
    """Its first page is gone, and none of its records has been sent."""
    unit = _with_backlog(trial, is_quick)
    _overwrite(trial, 1)
    unit.start()
    unit.goes_on(ailing=True)
    assert wait_until(lambda: trial.events("database_damaged"))[0]["saved"] == _BACKLOG


def turns_damaged(trial: Trial, is_quick: bool) -> None:
    """A page that each write needs, and a page of records that have not been sent."""
    unit = _with_backlog(trial, is_quick)
    page = (trial.data / "perch.db").read_bytes().rindex(b'"seq":1500,') // 4096 + 1
    trial.broker.freeze()
    unit.start()
    trial.measure(unit.readings)
    with closing(sqlite3.connect(trial.data / "perch.db", PATIENCE_S)) as database, database:
        # The log must hold no sound copy of them.
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        # Another writer makes the daemon read its pages again, as it would some day by itself.
        database.execute("UPDATE store SET moment = NULL")
        query = "SELECT rootpage FROM sqlite_master WHERE name = 'records_by_station'"
        _overwrite(trial, *database.execute(query).fetchone())
        _overwrite(trial, page)
    trial.wait_for(lambda status: status["disk"].get("damaged"))
    trial.broker.thaw()
    unit.goes_on(ailing=True)
    [lost] = wait_until(lambda: trial.events("records_unreadable"))
    assert trial.count().reported_lost == lost["to_seq"] - lost["from_seq"] + 1


TRIALS = {
    trial.__name__: trial
    for trial in (ext4, full, starts_read_only, turns_read_only, starts_damaged, turns_damaged)
}


def main() -> None:
    print(HEADING)
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or TRIALS:
            count = with_own_mounts(TRIALS[name], Path(folder) / name, is_quick=False)
            print(count.row(name), flush=True)
            assert count.received + count.reported_lost == count.made


if __name__ == "__main__":
    main()
