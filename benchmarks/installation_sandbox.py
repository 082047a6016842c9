"""The step of `installation` that tries what the service's sandbox allows and refuses."""

from tests.rigs.device import pebbles, save_photos
from tests.rigs.machine import STICK

# Run under the service's own sandbox.
PROBE = f"""
mkfifo /tmp/input
perch train size {STICK}/sieved --method watershed --out /tmp/m.perch --background <> /tmp/input
for usb in /dev/bus/usb/*/002; do true <> "$usb"; done
/opt/perch/bin/python -c '
import ctypes
assert ctypes.CDLL(None).adjtimex(ctypes.create_string_buffer(256)) >= 0, "adjtimex is refused"'
for forbidden in "date -s @0" "touch /var/lib/open/file" "head -c 1 /dev/open" "ls /home"; do
  if $forbidden 2>/dev/null; then echo "allowed: $forbidden"; exit 1; fi
done
"""


def sandbox(machine):
    radii = range(10, 22, 2)
    folder = save_photos(machine.stick / "sieved", [pebbles(radius, radius) for radius in radii])
    rows = "".join(f"{number:03}.png,{radius}\n" for number, radius in enumerate(radii))
    (folder / "labels.csv").write_text(f"file,d50\n{rows}")
    (machine.stick / "probe").write_text(PROBE)
    machine.run(f"""
        # One emulated core leaves a training at the lowest priority no time beside the daemon.
        systemctl stop perch
        # The serial adapter stands in for a Basler camera on USB.
        mkdir -p /run/udev/rules.d
        sed s/2676/0403/ /lib/udev/rules.d/70-perch.rules > /run/udev/rules.d/71-stand-in.rules
        udevadm control --reload
        udevadm trigger --settle --attr-match=idVendor=0403
        grep -x 1000 /sys/module/usbcore/parameters/usbfs_memory_mb
        # Open to anyone, so that only the sandbox can refuse them.
        mkdir -p -m 777 /var/lib/open
        [ -e /dev/open ] || mknod -m 666 /dev/open b $(tr : ' ' < /sys/block/vda/dev)
        sed -e '/^\\(Exec\\|Restart\\|Watchdog\\|Timeout\\)/d' -e 's|/run/perch|/run/probe|' \\
          -e 's|^RuntimeDirectory=.*|RuntimeDirectory=probe|' \\
          -e 's|^Type=.*|Type=oneshot\\nExecStart=sh -e {STICK}/probe|' \\
          /lib/systemd/system/perch.service > /run/systemd/system/probe.service
        systemctl start probe || {{ journalctl -u probe; false; }}
    """)
    return "trains from a stick, opens USB, reads the clock; no other file, device or clock"
