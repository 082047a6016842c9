"""Cuts a virtual machine's power while the packaged daemon migrates, measures and updates.

Give it the folder of a build for bookworm and amd64, or let it build one. A cut kills QEMU.
"""

import json
import random
import sqlite3
import sys
import time
from collections import Counter
from contextlib import closing
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.guest import packages_for_the_guest
from benchmarks.update_kills import LEDGER, STEPS, await_step, step_in
from edge.formats.bundles import deliver
from edge.store.database import DATABASE, MIGRATIONS
from edge.store.reader import read_records
from provisioning.package.target import run
from tests.rigs.guest_daemon import PATIENCE_S, SETTINGS, running_guest
from tests.rigs.old_store import OLD_VERSION, UNDO_MIGRATIONS, write_old_store
from tests.rigs.trial import HEADING, Count
from tests.rigs.updates import Publisher, make_stock, over_broker, send

MIGRATING, MEASURING, UPDATES = 10, 28, 2
OLD_RECORDS = 30_000
QUICK = "stations:\n  quick: {task: fill, camera: hall, every: 100ms, timeout: 5min}\n"
BIN = "stations:\n  bin: {task: fill, camera: hall, every: 1s, timeout: 5min, model: old.perch}\n"


def cut_migrations(unit, chance):
    """By the next start, a cut has come either before the migration's commit or after it."""
    unit.switch_on()
    unit.start()
    began = time.monotonic()
    unit.machine.wait_until(f"test -s /software/mnt/data/{DATABASE}-wal", every_s=0.05)
    takes_s = time.monotonic() - began
    found = Counter()
    version = len(MIGRATIONS)
    for number in range(MIGRATING):
        if version == len(MIGRATIONS):
            unit.first_reading()
            unit.stop()
            undo = f'sqlite3.connect("/mnt/data/{DATABASE}").executescript("{UNDO_MIGRATIONS}")'
            unit.machine.run(f"chroot /software python3.11 -S -c 'import sqlite3; {undo}.close()'")
            assert unit.start() == OLD_VERSION
        if number % 2:
            unit.machine.wait_until(f"test -s /software/mnt/data/{DATABASE}-wal", every_s=0)
        else:
            time.sleep(chance.uniform(0, takes_s / 2))
        unit.cut("migration")
        unit.switch_on()
        found[version := unit.start()] += 1
    unit.first_reading()
    print(f"after a cut in a migration, the store's version was {dict(found)}")


def cut_measuring(unit, chance):
    unit.restart_with(QUICK)
    for number in range(MEASURING):
        if is_starting := number % 4 == 3:
            time.sleep(chance.uniform(0, 1))
        else:
            unit.first_reading()
            time.sleep(chance.uniform(0, 3))
        unit.cut("start" if is_starting else "measuring")
        unit.switch_on()
        unit.start()


def cut_updates(unit, publisher, stock):
    ask, read_ledger = over_broker(unit.subscriber), partial(unit.read, LEDGER)
    unit.restart_with(BIN + publisher.section)
    met, model = Counter(), "old"
    for new in islice(("better", "old") * UPDATES, UPDATES):
        bundle = publisher.model(stock / f"{new}.perch")
        unit.first_reading()
        for step in STEPS:
            if step == "receiving":
                list(islice(deliver(bundle, ask), 2))
            elif step == "checking":
                send(bundle, ask)
            await_step(step, read_ledger, PATIENCE_S)
            unit.cut("update")
            unit.switch_on()
            met[step_in(read_ledger())] += 1
            unit.start()
            first = unit.first_reading()
            assert first["status"] == "ok", first
            assert first["model"].split("@")[0] in (model, new), first
        assert first["model"].startswith(f"{new}@"), "the update was not installed"
        model = new
    print(f"after a cut in an update, its state was {dict(met)}; each ended installed")


def count(unit, old):
    folder = unit.machine.folder
    unit.first_reading()
    unit.stop()
    unit.machine.run("umount /software/mnt")
    run("/sbin/e2fsck", "-fn", "data.ext4", cwd=folder)
    (folder / "final").mkdir()
    run("/sbin/debugfs", "-R", "rdump /data final", "data.ext4", cwd=folder)
    with closing(sqlite3.connect(folder / "final/data" / DATABASE)) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    texts = list(read_records(folder / "final/data"))
    assert texts[: len(old)] == old, "a record from before the migration has changed"
    stored = {record["seq"]: record for record in map(json.loads, texts[len(old) :])}

    # The last of them may have been made while the daemon stopped.
    unit.machine.run("mount /dev/vdc /software/mnt")
    unit.start()
    unit.first_reading()
    received = [r for r in unit.received() if r["seq"] <= max(stored)]
    assert len({r["store"] for r in (*received, *stored.values())}) == 1, "a new store was made"
    assert all(stored.get(r["seq"]) == r for r in received), "a sent record is lost or has changed"
    return Count(max(stored) - len(old), len(stored), len({r["seq"] for r in received}), 0)


def main():
    with TemporaryDirectory(prefix="perch-power-cuts-") as name:
        folder, chance = Path(name), random.Random()
        (stock := folder / "stock").mkdir()
        make_stock(stock)
        (stock / "device.yaml").write_text(SETTINGS + QUICK)
        old = write_old_store(stock / "data", OLD_RECORDS, sent_seq=OLD_RECORDS)
        with running_guest(folder, packages_for_the_guest(folder), stock) as unit:
            cut_migrations(unit, chance)
            cut_updates(unit, Publisher(folder), stock)
            cut_measuring(unit, chance)
            total = count(unit, old)
    cuts = unit.cuts.total()
    print(HEADING, total.row(f"{cuts} power cuts: {dict(unit.cuts)}"), sep="\n")
    print(f"{unit.unsynced_lost} of {cuts} cuts lost a file that was written without a sync")
    sys.exit(not total.is_whole or unit.unsynced_lost < 0.9 * cuts)


if __name__ == "__main__":
    main()
