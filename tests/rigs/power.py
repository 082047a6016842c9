"""A trial's unit on ext4, with a plug to pull. Only for root, with mounts of its own."""

import os
import secrets
import signal
from contextlib import contextmanager

from edge.store.reader import read_span
from tests.rigs.disk import Ext4, mount
from tests.rigs.preloading import preloading
from tests.rigs.trial import PATIENCE_S


class Power:
    """Make it before the unit has any file."""

    def __init__(self, trial):
        self.disk = Ext4(trial.unit)
        self._trial = trial
        self._syncs = os.environ | preloading("syncs", trial.folder)
        self._boot_id = trial.folder / "boot_id"
        self._boot_id.write_text(secrets.token_hex(4))
        mount("--bind", self._boot_id, "/proc/sys/kernel/random/boot_id")

    @contextmanager
    def cut_after(self, skipping_syncs_of=None):
        """Runs the daemon for the block. Each record that it had announced must outlast the cut."""
        trial = self._trial
        trial.start(skipping_syncs_of and self._syncs | {"SYNCS_OF": skipping_syncs_of})
        yield
        announced = trial.status()["last_seq"]
        self._cut()
        kept = read_span(trial.data).last_seq
        assert kept >= announced, f"the cut lost records: {announced} made, {kept} stored"

    def cut_before_sync(self, name, number):
        """Start the daemon, and cut just before its sync of that number on the named file."""
        self._trial.launch(self._syncs | {"SYNCS_OF": name, "DIE_AT_SYNC": str(number)})
        assert self._trial.daemon.wait(PATIENCE_S) == -signal.SIGKILL, "".join(self._trial.log)
        self._cut()

    def _cut(self):
        never_synced = self._trial.unit / "never synced"
        never_synced.write_text("text")
        # First, because on a real unit no daemon runs on to see its disk fail.
        self._trial.daemon.kill()
        self.disk.cut_power()
        self._trial.kill()
        self.disk.mount_again()
        assert not (never_synced.exists() and never_synced.read_text()), "the cut lost nothing"
        never_synced.unlink(missing_ok=True)
        self._boot_id.write_text(secrets.token_hex(4))
