"""Runs a trial in a process with mounts of its own, which no other process sees."""

import inspect
import json
import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from tests.rigs.trial import Count, Trial

# Any user may mount a tmpfs there. A loop device takes the real root.
_UNSHARE = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])]


def _works(script):
    command = [*_UNSHARE, "sh", "-ec", script]
    return subprocess.run(command, capture_output=True, check=False).returncode == 0


def require_own_mounts():
    if not _works("true"):
        pytest.skip("needs a mount namespace: run as root, or allow user namespaces")


def require_ext4():
    if os.geteuid() or not _works("losetup --find; mkfs.ext4 -V"):
        pytest.skip(
            "needs root, a loop device and mkfs.ext4: run `sudo modprobe loop` and "
            "`sudo ./dev test tests/faults` (in a container, with --privileged)"
        )


def with_own_mounts(endure, folder, **options):
    """Call `endure(trial, **options)` there, and give the count that follows it."""
    module = inspect.getmodule(endure).__spec__.name
    arguments = (module, endure.__name__, folder, json.dumps(options))
    command = [*_UNSHARE, sys.executable, "-m", __name__, *arguments]
    root = Path(__file__).parents[2]
    child = subprocess.run(command, capture_output=True, text=True, cwd=root, check=False)
    assert child.returncode == 0, child.stderr
    return Count(*json.loads(child.stdout))


if __name__ == "__main__":
    module, name, folder, options = sys.argv[1:]
    with Trial(Path(folder)) as trial:
        getattr(import_module(module), name)(trial, **json.loads(options))
        print(json.dumps(trial.count()))
