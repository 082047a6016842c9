"""The whole daemon on a disk that fails. Name trials to run only those; `ext4` needs root.

Each runs in a process with mounts of its own. The quick form has no size station to compile, and
runs none of the commands.
"""

import json
import os
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import edge
from edge.provision.console import ConsoleFiles
from edge.store.settings import StorageSettings
from edge.store.store import Store
from tests.conftest import PERCH
from tests.rigs.broker import free_port, wait_until
from tests.rigs.console import PASSWORD, logged_in
from tests.rigs.device import pebbles, save_photos
from tests.rigs.disk import OWN_MOUNTS, Disk, Ext4, mount
from tests.rigs.plant import read_floats
from tests.rigs.records import reading
from tests.rigs.trial import BIN, HEADING, PATIENCE_S, Count, Trial
from tests.rigs.updates import Publisher

_BACKLOG = 3000


class Unit:
    """A daemon with all its parts. Its program is on a read-only disk."""

    def __init__(self, trial: Trial, is_quick: bool) -> None:
        self.trial, self._is_quick = trial, is_quick
        self.readings = 3 if is_quick else 10
        self._modbus, self._console = free_port(), free_port()
        save_photos(trial.unit / "frames", [pebbles()])
        ConsoleFiles(trial.data).set_password(PASSWORD)
        belt = {} if is_quick else {"belt": "task: size, mm_per_px: 1, every: 300ms"}
        more = f"modbus: {{listen: {self._modbus}}}\nconsole: {{listen: {self._console}}}\n"
        more += f"storage: {{keep_free: 24MB}}\n{Publisher(trial.folder).section}"
        trial.configure(BIN | belt, more=more)
        package = Path(edge.__file__).parent
        mount("-o", "bind,ro", package, package)
        trial.start_fleet()

    def start(self, *, compiling: bool = False) -> None:
        """Compiling, it has an empty cache on the failing disk. Otherwise all trials share one."""
        cache = (self.trial.unit if compiling else self.trial.folder.parent) / "cache"
        self.trial.start(os.environ | dict.fromkeys(("NUMBA_CACHE_DIR", "XDG_CACHE_HOME"), cache))
        self.trial.wait_for(lambda status: status["console"])

    def goes_on(self, *, ailing: bool) -> None:
        trial = self.trial
        status = trial.measure(self.readings)
        assert {one["reason"] for one in status["stations"].values()} <= {None, "no_model"}, status
        assert status["settings_problem"] is None
        assert "updates" in trial.tell("progress")
        registers = read_floats(self._modbus, 0, 10)
        trial.measure(1)
        assert read_floats(self._modbus, 0, 10) != registers
        with logged_in(f"http://127.0.0.1:{self._console}") as console:
            for page in ("/", "/health", "/stations/bin", "/records.csv"):
                console.get(page).raise_for_status()
        wait_until(lambda: ("disk" in trial.concerns()) == ailing, PATIENCE_S, every_s=0.3)
        if not self._is_quick:
            assert self._perch("status", "--json")[0]["device"] == "press-3"
            assert self._perch("records", "--json")
            findings = trial.tell("diagnose")["findings"]
            [disk] = (finding for finding in findings if finding["check"] == "disk")
            assert (disk["state"] != "ok") == ailing, disk
            assert self._perch("doctor", "--json")

    def _perch(self, *words: str) -> list[dict]:
        command = [PERCH, *words, "--config", self.trial.config]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        assert "Traceback" not in result.stderr, result.stderr
        return [json.loads(line) for line in result.stdout.splitlines()]


def full(trial: Trial, is_quick: bool) -> None:
    """It fills while records wait, is full at the next start, and at last takes the reserve too."""
    disk = Disk(trial.unit)
    trial.broker.kill()
    (unit := Unit(trial, is_quick)).start()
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
    """After a kill, with records that have not been sent."""
    disk = Disk(trial.unit)
    trial.broker.freeze()
    (unit := Unit(trial, is_quick)).start()
    unsent = trial.measure(unit.readings)["last_seq"]
    trial.kill()
    disk.remount("ro")
    trial.broker.thaw()
    unit.start(compiling=True)
    unit.goes_on(ailing=True)
    assert trial.count().received > unsent
    disk.remount("rw")
    trial.wait_for(lambda status: status["durable"])
    unit.goes_on(ailing=False)


def turns_read_only(trial: Trial, is_quick: bool) -> None:
    """Twice. The fleet misses all of the second time, so only a later status can tell of it."""
    disk = Disk(trial.unit)
    (unit := Unit(trial, is_quick)).start()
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
    """It gives up while the daemon runs. The records in memory are sent, and never stored."""
    disk = Ext4(trial.unit)
    (unit := Unit(trial, is_quick)).start()
    trial.measure(unit.readings)
    disk.abort()
    for _ in range(2):
        unit.goes_on(ailing=True)
        trial.count()
        trial.stop()
        unit.start()
    trial.count()
    trial.stop()
    disk.mount_again()
    unit.start()
    unit.goes_on(ailing=False)


def _with_backlog(trial: Trial, is_quick: bool) -> Unit:
    unit = Unit(trial, is_quick)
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
    for trial in (full, starts_read_only, turns_read_only, starts_damaged, turns_damaged, ext4)
}


def run(name: str, folder: Path, form: str = "whole") -> Count:
    mounts = ("unshare", "--mount") if name == "ext4" else OWN_MOUNTS
    command = [*mounts, sys.executable, "-m", __spec__.name, "--inside", name, folder, form]
    return Count(*json.loads(subprocess.check_output(command)))


def main() -> None:
    if sys.argv[1:2] == ["--inside"]:
        name, folder, form = sys.argv[2:]
        with Trial(Path(folder)) as trial:
            TRIALS[name](trial, form == "quick")
            print(json.dumps(trial.count()))
        return
    print(HEADING)
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or TRIALS:
            count = run(name, Path(folder) / name)
            print(count.row(name), flush=True)
            assert count.received + count.reported_lost == count.made


if __name__ == "__main__":
    main()
