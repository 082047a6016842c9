"""The packaged daemon in a virtual machine whose power can be cut, with a broker outside.

To save a boot, the guest resumes from an image that was taken before the daemon's disk was first
mounted.
"""

import json
import os
import shutil
import sys
from collections import Counter
from contextlib import contextmanager

from provisioning.package.target import run
from tests.rigs import standby
from tests.rigs.broker import Broker, Subscriber, wait_until
from tests.rigs.machine import Machine
from tests.rigs.trial import FAILURES
from tests.rigs.updates import DEVICE, SITE

PATIENCE_S = 900
SETTINGS = f"""\
device: {{id: {DEVICE}, site: {SITE}, data_dir: data}}
mqtt: {{url: "mqtt://10.0.2.100:1883", allow_plaintext: true, max_rate: 0}}
cameras:
  hall: {{driver: folder, path: frames, loop: true}}
"""
# The guest reaches only the broker. QEMU runs this for each connection.
_RELAY = "exec 3<>/dev/tcp/127.0.0.1/{}; cat <&3 & cat >&3; kill $!"
_DEVICES = (
    *("-m", "768"),
    *("-drive", "file=software.ext4,format=raw,if=virtio,readonly=on"),
    *("-drive", "file=data.ext4,format=raw,if=virtio"),
    *("-device", "virtio-net-pci,netdev=link,romfile="),
    *("-netdev", "user,id=link,restrict=on,guestfwd=tcp:10.0.2.100:1883-cmd:bash relay"),
)


@contextmanager
def running_guest(folder, packages, files):
    """The daemon's disk is `folder`/data.ext4, and starts as a copy of the folder `files`."""
    software = folder / "software"
    for deb in (*packages.glob("needs/*.deb"), *packages.glob("perch_*.deb")):
        run("dpkg-deb", "--extract", deb, software)
    for name in ("dev", "proc", "sys", "run", "tmp", "mnt"):
        (software / name).mkdir(exist_ok=True)
    shutil.copy(standby.__file__, software)
    for tree, disk in ((software, "software.ext4"), (files, "data.ext4")):
        run("/sbin/mke2fs", "-q", "-t", "ext4", "-d", tree, folder / disk, "4G")
    with Broker(folder / "broker") as broker, Subscriber(broker) as subscriber:
        (folder / "relay").write_text(_RELAY.format(broker.port))
        with Machine(folder, *_DEVICES) as machine:
            yield GuestDaemon(machine, subscriber)


class GuestDaemon:
    """In the guest, the packages are unpacked in /software, and the daemon's disk is its /mnt."""

    def __init__(self, machine, subscriber):
        self.machine, self.subscriber = machine, subscriber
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
        self._heard, self._boot = len(self.subscriber.messages), os.urandom(32).hex()
        self.machine.run(f"echo {self._boot} > /software/run/start")
        waiting = "until [ -s version ]; do read -t 0.01 <> <(:) || true; done"
        return int(self.machine.run(f"cd /software/run; {waiting}; cat version; rm version"))

    def stop(self):
        self.machine.run("cd /software/run; kill $(<pid); while [ -e pid ]; do sleep 0.1; done")

    def cut(self, during):
        """The canary is never synced, so it must be lost."""
        log = self.machine.run('cd /software; echo alive > mnt/canary; echo "$(<run/log)"')
        self.machine.cut_power()
        assert not any(sign in log for sign in FAILURES), log
        self.cuts[during] += 1
        print(f"cut {self.cuts.total()}: {during}", file=sys.stderr, flush=True)

    def restart_with(self, text):
        self.stop()
        self.machine.run(f"cat > /software/mnt/device.yaml <<'END'\n{SETTINGS}{text}END\nsync")
        self.start()

    def first_reading(self):
        """The first that this daemon has made and sent."""

        def news():
            fresh = self.received(since=self._heard)
            ours = (r for r in fresh if r["boot"] == self._boot[:8] and r["kind"] == "reading")
            return next(ours, None)

        return wait_until(news, PATIENCE_S, every_s=0.2)

    def received(self, since=0):
        """The records that have reached the broker, from that message on."""
        messages = self.subscriber.messages[since:]
        return [json.loads(message.payload) for message in messages if "/records/" in message.topic]

    def read(self, path):
        """A text file on the daemon's disk."""
        return self.machine.run(f'echo "$(</software/mnt/{path})"')
