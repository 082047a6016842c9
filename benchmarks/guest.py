"""For trials in a virtual machine: the packages to install there, and what to ask of it."""

import json
import shutil
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from provisioning.package.debs import write_sums
from provisioning.package.target import run


def packages_for_the_guest(folder):
    """Those that the command line names, or a new build."""
    build = ("-m", "provisioning.package", "--release=bookworm", "--arch=amd64", "--out", folder)
    return Path(sys.argv[1] if sys.argv[1:] else run(sys.executable, *build).strip())


def repack_as_later(first, second):
    """The same files under a higher version, which saves a build."""
    shutil.copytree(first, second)
    for deb in second.glob("*.deb"):
        version = run("dpkg-deb", "--field", deb, "Version").strip()
        with TemporaryDirectory() as work:
            run("dpkg-deb", "--control", deb, "files", cwd=work)
            control = Path(work, "files/control")
            control.write_text(control.read_text().replace(version, f"{version}+1"))
            run("tar", "--zstd", "-cf", "control.tar.zst", "-C", "files", ".", cwd=work)
            run("ar", "r", deb, "control.tar.zst", cwd=work)
    write_sums(second)


def records(machine):
    """By the distribution's Python, which is quick to start and outlives the package."""
    return machine.run("""
        setpriv --reuid perch --regid perch --clear-groups python3.11 -S -c '
import sqlite3
store = sqlite3.connect("/var/lib/perch/perch.db")
for row in store.execute("SELECT json FROM records ORDER BY seq"):
    print(row[0])'
    """).splitlines()


def await_reading(machine, after=()):
    return await_record(machine, after, station="belt", status="ok")


def await_record(machine, after=(), **fields):
    """From a later run of the daemon than the records `after`."""
    old_runs = {json.loads(record)["run"] for record in after}
    deadline = time.monotonic() + 900
    while time.monotonic() < deadline:
        for record in map(json.loads, records(machine)):
            if record["run"] not in old_runs and fields.items() <= record.items():
                return record
        time.sleep(10)
    sys.exit(f"no record with {fields}:\n{machine.run('journalctl -b -u perch -n 60')}")


def unit(machine, name):
    return machine.run(f"systemctl show --value -p {name} perch")


def expect(holds, claim):
    if not holds:
        sys.exit(f"not so: {claim}")
