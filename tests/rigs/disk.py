"""Disks that fill up, turn read-only or lose power. Only for a process with mounts of its own."""

import fcntl
import os
import resource
import shutil
import struct
import subprocess
from contextlib import suppress

# From linux/ext4.h.
_EXT4_IOC_SHUTDOWN, _EXT4_GOING_FLAGS_NOLOGFLUSH = 0x8004587D, 2


def mount(*arguments):
    subprocess.run(["mount", *arguments], check=True)


class Disk:
    def __init__(self, folder):
        self.folder = folder
        mount("-t", "tmpfs", "-o", "size=64m", "none", folder)

    def fill(self):
        """Takes what is free now, and not the reserve that a daemon gives up meanwhile."""
        with (self.folder / "filler").open("ab", 0) as filler:
            while free := shutil.disk_usage(self.folder).free:
                # It takes all or nothing, and fails if the daemon has just written.
                with suppress(OSError):
                    os.posix_fallocate(filler.fileno(), filler.tell(), free)
                    return

    def make_room(self):
        (self.folder / "filler").unlink()

    def remount(self, mode):
        """`ro` is refused while a file is open for writing."""
        mount("-o", f"remount,{mode}", self.folder)

    def fail_under(self, process):
        """Read-only from now on. A limit on its size fails the writes to a file that is open."""
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
        mount("-o", "bind,ro", self.folder, self.folder)

    def recover_under(self, process):
        subprocess.run(["umount", "--lazy", self.folder], check=True)
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)


class Ext4:
    """A real file system on a loop device, which needs root. Its image is a sparse file."""

    def __init__(self, folder):
        self.folder, self._image = folder, folder.with_suffix(".ext4")
        subprocess.run(["mkfs.ext4", "-q", self._image, "1G"], check=True, capture_output=True)
        mount("-o", "loop", self._image, folder)

    def sync(self):
        subprocess.run(["sync", "--file-system", self.folder], check=True)

    def abort(self):
        """What ext4 does after an error. The trial's own files are saved first."""
        self.sync()
        mount("-o", "remount,abort", self.folder)

    def cut_power(self):
        """Nothing more reaches the device: neither the page cache, nor the journal."""
        folder = os.open(self.folder, os.O_DIRECTORY)
        fcntl.ioctl(folder, _EXT4_IOC_SHUTDOWN, struct.pack("I", _EXT4_GOING_FLAGS_NOLOGFLUSH))
        os.close(folder)

    def mount_again(self):
        subprocess.run(["umount", self.folder], check=True)
        mount("-o", "loop", self._image, self.folder)
