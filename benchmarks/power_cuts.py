"""Cuts a virtual machine's power while the packaged daemon migrates, measures and updates.

Give it the folder of a build for bookworm and amd64, or let it build one. A cut kills QEMU. To save
a boot, the guest resumes from an image that was taken before the daemon's disk was first mounted.
"""

import json
import os
import random
import shutil
import sqlite3
import sys
import time
from collections import Counter
from contextlib import closing
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.installation import expect, packages_for_the_guest
from benchmarks.update_kills import STEPS, has_reached
from edge.formats.bundles import deliver
from edge.store.database import DATABASE, MIGRATIONS
from edge.store.reader import read_records
from edge.store.settings import StorageSettings
from edge.store.store import Store
from provisioning.package.target import run
from tests.rigs import standby
from tests.rigs.broker import Broker, Subscriber, wait_until
from tests.rigs.machine import Machine
from tests.rigs.records import reading
from tests.rigs.trial import HEADING, Count
from tests.rigs.updates import DEVICE, SITE, Publisher, make_stock, over_broker, send

MIGRATING, MEASURING, UPDATES = 10, 28, 2
OLD_RECORDS = 30_000
PATIENCE_S = 900

SETTINGS = f"""\
device: {{id: {DEVICE}, site: {SITE}, data_dir: data}}
mqtt: {{url: "mqtt://10.0.2.100:1883", allow_plaintext: true, max_rate: 0}}
cameras:
  hall: {{driver: folder, path: frames, loop: true}}
"""
QUICK = "stations:\n  quick: {task: fill, camera: hall, every: 100ms, timeout: 5min}\n"
BIN = "stations:\n  bin: {task: fill, camera: hall, every: 1s, timeout: 5min, model: old.perch}\n"
BACK_TO_VERSION_2 = "DROP INDEX records_by_station; PRAGMA user_version = 2"
# The guest reaches only the broker. QEMU runs this for each connection.
RELAY = "exec 3<>/dev/tcp/127.0.0.1/{}; cat <&3 & cat >&3; kill $!"
DEVICES = (
    *("-m", "768"),
    *("-drive", "file=software.ext4,format=raw,if=virtio,readonly=on"),
    *("-drive", "file=data.ext4,format=raw,if=virtio"),
    *("-device", "virtio-net-pci,netdev=link,romfile="),
    *("-netdev", "user,id=link,restrict=on,guestfwd=tcp:10.0.2.100:1883-cmd:bash relay"),
)


class Unit:
    """In the guest, the packages are unpacked in /software, and the daemon's disk is its /mnt."""

    def __init__(self, machine, subscriber):
        self.machine, self._subscriber = machine, subscriber
        self.cuts, self.unsynced_lost = Counter(), 0
        self._heard, self._boot = 0, ""
        machine.run("""
            mkdir /software; mount -o ro /dev/vdb /software; cd /software
            for folder in dev proc sys; do mount --rbind /$folder $folder; done
            mount -t tmpfs run run; mount -t tmpfs tmp tmp
            OPENBLAS_NUM_THREADS=1 chroot . /opt/perch/bin/python -IB /standby.py &> run/log &
        """)
        machine.wait_until("cd /software/run; [ -p start ] || grep Traceback log")
        machine.run("cd /software/run; cat log; test -p start")
        machine.hibernate()

    def switch_on(self):
        self.machine.boot()
        canary = self.machine.run("""
            mount /dev/vdc /software/mnt; cd /software/mnt; cat canary 2>/dev/null || true
            rm -f canary
        """)
        self.unsynced_lost += bool(self.cuts) and not canary

    def start(self):
        """Gives the version in which the daemon found its database."""
        self._heard, self._boot = len(self._subscriber.messages), os.urandom(32).hex()
        self.machine.run(f"echo {self._boot} > /software/run/start")
        waiting = "until [ -s version ]; do read -t 0.01 <> <(:) || true; done"
        return int(self.machine.run(f"cd /software/run; {waiting}; cat version; rm version"))

    def stop(self):
        self.machine.run("cd /software/run; kill $(<pid); while [ -e pid ]; do sleep 0.1; done")

    def cut(self, during):
        """The canary is never synced, so it must be lost."""
        log = self.machine.run('cd /software; echo alive > mnt/canary; echo "$(<run/log)"')
        self.machine.cut_power()
        expect("Traceback" not in log and "could not be stored" not in log, f"all is well: {log}")
        self.cuts[during] += 1
        print(f"cut {self.cuts.total()}: {during}", file=sys.stderr, flush=True)

    def restart_with(self, text):
        self.stop()
        self.machine.run(f"cat > /software/mnt/device.yaml <<'END'\n{SETTINGS}{text}END\nsync")
        self.start()

    def first_reading(self):
        """The first that this daemon has made and sent."""

        def news():
            fresh = records_in(self._subscriber.messages[self._heard :])
            ours = (r for r in fresh if r["boot"] == self._boot[:8] and r["kind"] == "reading")
            return next(ours, None)

        return wait_until(news, PATIENCE_S, every_s=0.2)

    def has_reached(self, step):
        ledger = self.machine.folder / "data/updates/ledger.json"
        ledger.parent.mkdir(parents=True, exist_ok=True)
        ledger.write_text(self.machine.run('echo "$(</software/mnt/data/updates/ledger.json)"'))
        update = json.loads(ledger.read_text())["updates"]["bin"]
        expect(update["state"] in STEPS, f"the update goes on: {update['error']}")
        return has_reached(step, self.machine.folder)


def records_in(messages):
    return [json.loads(message.payload) for message in messages if "/records/" in message.topic]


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
            undo = f'sqlite3.connect("/mnt/data/{DATABASE}").executescript("{BACK_TO_VERSION_2}")'
            unit.machine.run(f"chroot /software python3.11 -S -c 'import sqlite3; {undo}.close()'")
            expect(unit.start() == 2, "the store is of version 2")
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


def cut_updates(unit, publisher, stock, ask):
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
            wait_until(lambda step=step: unit.has_reached(step), PATIENCE_S)
            unit.cut("update")
            unit.switch_on()
            met[next(s for s in reversed(STEPS) if unit.has_reached(s))] += 1
            unit.start()
            first = unit.first_reading()
            expect(first["status"] == "ok", f"the station measures: {first}")
            expect(first["model"].split("@")[0] in (model, new), "by the old or the new model")
        expect(first["model"].startswith(f"{new}@"), "the update is installed")
        model = new
    print(f"after a cut in an update, its state was {dict(met)}; each ended installed")


def count(unit, subscriber, old):
    folder = unit.machine.folder
    unit.first_reading()
    unit.stop()
    unit.machine.run("umount /software/mnt")
    run("/sbin/e2fsck", "-fn", "data.ext4", cwd=folder)
    (folder / "final").mkdir()
    run("/sbin/debugfs", "-R", "rdump /data final", "data.ext4", cwd=folder)
    with closing(sqlite3.connect(folder / "final/data" / DATABASE)) as database:
        expect(database.execute("PRAGMA integrity_check").fetchall() == [("ok",)], "it is sound")
    texts = list(read_records(folder / "final/data"))
    expect(texts[: len(old)] == old, "the records from before the migration are unchanged")
    stored = {record["seq"]: record for record in map(json.loads, texts[len(old) :])}

    # The last of them may have been made while the daemon stopped.
    unit.machine.run("mount /dev/vdc /software/mnt")
    unit.start()
    unit.first_reading()
    received = [r for r in records_in(subscriber.messages) if r["seq"] <= max(stored)]
    expect(len({r["store"] for r in (*received, *stored.values())}) == 1, "one store holds all")
    expect(all(stored.get(r["seq"]) == r for r in received), "what was sent is stored, unchanged")
    return Count(max(stored) - len(old), len(stored), len({r["seq"] for r in received}), 0)


def make_disks(folder, packages):
    """Gives the records of the old store."""
    software, data = folder / "software", folder / "stock"
    for deb in (*packages.glob("needs/*.deb"), *packages.glob("perch_*.deb")):
        run("dpkg-deb", "--extract", deb, software)
    for name in ("dev", "proc", "sys", "run", "tmp", "mnt"):
        (software / name).mkdir(exist_ok=True)
    shutil.copy(standby.__file__, software)

    data.mkdir()
    make_stock(data)
    (data / "device.yaml").write_text(SETTINGS + QUICK)
    with closing(Store(data / "data", DEVICE, SITE, StorageSettings())) as store:
        for _ in range(OLD_RECORDS // 1000):
            store.commit([reading()] * 1000)
    with closing(sqlite3.connect(data / "data" / DATABASE)) as database:
        database.executescript(f"UPDATE store SET sent_seq = last_seq; {BACK_TO_VERSION_2}")
    for tree, disk in ((software, "software.ext4"), (data, "data.ext4")):
        run("/sbin/mke2fs", "-q", "-t", "ext4", "-d", tree, folder / disk, "4G")
    return list(read_records(data / "data"))


def main():
    with TemporaryDirectory(prefix="perch-power-cuts-") as name:
        folder, chance = Path(name), random.Random()
        old = make_disks(folder, packages_for_the_guest(folder))
        with Broker(folder / "broker") as broker, Subscriber(broker) as subscriber:
            (folder / "relay").write_text(RELAY.format(broker.port))
            with Machine(folder, *DEVICES) as machine:
                unit = Unit(machine, subscriber)
                cut_migrations(unit, chance)
                cut_updates(unit, Publisher(folder), folder / "stock", over_broker(subscriber))
                cut_measuring(unit, chance)
                total = count(unit, subscriber, old)
    cuts = unit.cuts.total()
    print(HEADING, total.row(f"{cuts} power cuts: {dict(unit.cuts)}"), sep="\n")
    print(f"{unit.unsynced_lost} of {cuts} cuts lost a file that was written without a sync")
    sys.exit(not total.is_whole or unit.unsynced_lost < 0.9 * cuts)


if __name__ == "__main__":
    main()
