"""Runs in a guest: imports the daemon once, and forks one for each line of /run/start.

Under emulation the imports take most of a start, and they touch no data.
"""

import fcntl
import os
import pkgutil
import socket
import struct
from importlib import import_module
from pathlib import Path

from edge import clock
from edge.cli import main
from edge.store import database

_SIOCSIFFLAGS, _SIOCSIFADDR, _RNDRESEEDCRNG = 0x8914, 0x8916, 0x5207
_open = database._up_to_date


def open_noting_the_version(path, version):
    Path("/run/version").write_text(str(version))
    return _open(path, version)


def preload():
    for name in ("cli.commands.run", "appliance", "process", "cameras.folder", "tasks.fill"):
        import_module(f"edge.{name}")
    for name in ("edge.uplink", "edge.updates"):
        for module in pkgutil.iter_modules(import_module(name).__path__):
            import_module(f"{name}.{module.name}")


def connect():
    """The guest has no `ip`."""
    name = next(name for _, name in socket.if_nameindex() if name != "lo").encode()
    with socket.socket() as probe:
        address = struct.pack("16sH2x4s16x", name, socket.AF_INET, socket.inet_aton("10.0.2.15"))
        fcntl.ioctl(probe, _SIOCSIFADDR, address)
        fcntl.ioctl(probe, _SIOCSIFFLAGS, struct.pack("16sH22x", name, 1))


def become_a_new_boot(chance):
    """Each boot resumes from one image, and would repeat its random numbers and its id."""
    with Path("/dev/random").open("wb", buffering=0) as pool:
        pool.write(chance.encode())
        fcntl.ioctl(pool, _RNDRESEEDCRNG)
    clock._BOOT = chance[:8]


if __name__ == "__main__":
    database._up_to_date = open_noting_the_version
    preload()
    connect()
    os.mkfifo("/run/start")
    while True:
        become_a_new_boot(Path("/run/start").read_text())
        if (child := os.fork()) == 0:
            main(["run", "--config", "/mnt/device.yaml"])
        Path("/run/pid").write_text(str(child))
        os.waitpid(child, 0)
        Path("/run/pid").unlink()
