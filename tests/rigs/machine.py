"""A Debian guest under QEMU with a disk that lasts, a root shell, and a plug to pull."""

import os
import shlex
import socket
import subprocess
import time
from pathlib import Path

from edge.inference.cache import cache_folder

BUILD_IMAGE = Path(__file__).resolve().parents[2] / "provisioning/vm/build-image"
STICK = "/media/stick"

_SHELL_UNIT = f"""\
[Unit]
DefaultDependencies=no
After=basic.target
[Service]
# Not through the device's unit, whose wait runs out on a busy host.
ExecStartPre=sh -c "until [ -e /dev/virtio-ports/rig ]; do sleep 1; done"
TimeoutStartSec=infinity
ExecStartPre=sh -c "mkdir -p {STICK} && mount -t 9p -o msize=512000 stick {STICK}"
ExecStart=sh -c "exec bash <>/dev/virtio-ports/rig >&0"
Environment=HOME=/root
"""
# Nothing that a trial needs, and each costs time at every boot.
_MASKED = ("getty.target", "timers.target", "e2scrub_reap.service")


class Machine:
    """Its disk is `folder`/disk.ext4, made on first use. `folder`/stick is STICK in the guest.

    It has no network, an old processor without AVX, and a clock that says 1970 at each boot.
    `options` go to QEMU, for further devices.
    """

    def __init__(self, folder, *options):
        self.folder, self.stick = folder, folder / "stick"
        self._options = options
        self._image = Path(os.environ.get("PERCH_VM_IMAGE") or cache_folder() / "vm")
        self._disk = folder / "disk.ext4"
        self._qemu = None
        self._resuming = ()
        self.stick.mkdir(parents=True, exist_ok=True)
        if not self._disk.exists():
            self._make_disk()

    def __enter__(self):
        self.boot()
        return self

    def __exit__(self, *_):
        self.cut_power()

    def boot(self):
        """Returns once the shell answers, while services may still be starting."""
        masks = " ".join(f"systemd.mask={unit}" for unit in _MASKED)
        kernel = "root=/dev/vda rw console=ttyS0 quiet panic=-1 mitigations=off"
        throw_away = "on" if self._resuming else "off"
        self._shell, theirs = socket.socketpair()
        self._monitor, their_monitor = socket.socketpair()
        with theirs, their_monitor:
            command = (
                "qemu-system-x86_64 -accel tcg -cpu Nehalem -m 2048 -nic none -display none "
                "-no-reboot -rtc base=1970-01-02 -serial file:console.log "
                f"-chardev socket,id=monitor,fd={their_monitor.fileno()} -mon monitor "
                f"-drive file=disk.ext4,format=raw,if=virtio,snapshot={throw_away} "
                "-virtfs local,path=stick,mount_tag=stick,security_model=none "
                f"-chardev socket,id=rig,fd={theirs.fileno()} "
                "-device virtio-serial -device virtserialport,chardev=rig,name=rig"
            ).split()
            command += ["-kernel", self._image / "vmlinuz", "-initrd", self._image / "initrd.img"]
            command += ["-append", f"{kernel} systemd.wants=rig.service {masks}", *self._options]
            self._qemu = subprocess.Popen(
                [*command, *self._resuming],
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno(), their_monitor.fileno()],
            )
        try:
            self.run("true")
        except BaseException:
            self.cut_power()
            raise

    def run(self, script, timeout_s=1800):
        """Run bash as root, and give what it printed. Raises RuntimeError if a command fails."""
        line = f"bash -eo pipefail -c {shlex.quote(script)} </dev/null 2>&1; printf '\\0%03d' $?\n"
        self._shell.settimeout(timeout_s)
        self._shell.sendall(line.encode())
        heard = b""
        while heard[-4:-3] != b"\0":
            if not (more := self._shell.recv(65536)):
                raise RuntimeError(f"the guest stopped; see {self.folder / 'console.log'}")
            heard += more
        output = heard[:-4].decode(errors="replace").strip()
        if status := int(heard[-3:]):
            raise RuntimeError(f"{script}\nexited with {status}:\n{output}")
        return output

    def wait_until(self, test, timeout_s=900, every_s=2):
        """Repeat a script until it succeeds."""
        deadline = time.monotonic() + timeout_s
        while True:
            try:
                return self.run(test)
            except RuntimeError:
                if time.monotonic() > deadline or self._qemu.poll() is not None:
                    raise
            time.sleep(every_s)

    def shut_down(self):
        self._shell.sendall(b"systemctl poweroff\n")
        self._qemu.wait(600)
        self.cut_power()

    def hibernate(self):
        """Switch off. Each later boot skips to this moment, and keeps no change to disk.ext4.

        Other disks must not be mounted now; they are read afresh each time. The stick is gone.
        """
        self.run(f"umount {STICK}; sync")
        self._monitor.sendall(
            b'migrate_set_parameter max-bandwidth 8G\nmigrate "exec:cat >memory"\n'
        )
        self._monitor.sendall(b"quit\n")
        self._qemu.wait(600)
        self.cut_power()
        self._resuming = ("-incoming", "exec:cat memory")

    def cut_power(self):
        """All that the guest has not yet handed to its disk is lost."""
        self._qemu.kill()
        self._qemu.wait()
        self._shell.close()
        self._monitor.close()

    def _make_disk(self):
        if not (self._image / "root.ext4").exists():
            as_root = ["sudo"] if os.geteuid() else []
            self._image.mkdir(parents=True, exist_ok=True)
            subprocess.run([*as_root, BUILD_IMAGE, self._image], check=True)
        (self.folder / "rig.service").write_text(_SHELL_UNIT)
        script = f"""
            cp --sparse=always {shlex.quote(str(self._image / "root.ext4"))} disk.part
            truncate -s 8G disk.part
            resize2fs -f disk.part
            debugfs -w -R 'write rig.service /etc/systemd/system/rig.service' disk.part
            mv disk.part disk.ext4
        """
        path = f"PATH=$PATH:/usr/sbin; {script}"
        subprocess.run(["sh", "-ec", path], cwd=self.folder, check=True, capture_output=True)
