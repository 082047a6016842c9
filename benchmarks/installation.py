"""Takes the Debian packages through a device's life, in a virtual machine with no network.

Give it the folder of a build for bookworm and amd64, or let it build one.
"""

import json
import shutil
import sys
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from edge.arm.simulated import SimulatedArm
from edge.simulation.parts import Cell
from provisioning.package.debs import write_sums
from provisioning.package.target import run
from tests.rigs.arm import Cable
from tests.rigs.device import pebbles, save_photos
from tests.rigs.machine import STICK, Machine

STATIONS = """
cameras:
  vivid:
    driver: v4l2
    path: /dev/v4l/by-path/platform-vivid.0-video-index0
    size: [320, 180]
    fps: 1
    timeout: 30s
  basler: {driver: basler, interface: emulator, serial: 0815-0000, size: [320, 240], fps: 1}
stations:
  belt: {task: size, camera: vivid, mm_per_px: 1, every: 30s, timeout: 5min}
  table: {task: sort, camera: basler, mm_per_px: 1, every: 30s}
arm:
  port: /dev/ttyUSB0
  answer_timeout: 5s
  work_area_mm: [[0, 0], [300, 0], [300, 300]]
  parts: {station: table, origin_mm: [0, 300]}
  reject_mm: [200, 50]
modbus: {listen: "127.0.0.1:502"}
"""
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
PYTHON = "setpriv --reuid perch --regid perch --clear-groups /opt/perch/bin/python"


def install(machine):
    machine.run(f"sh {STICK}/first/install")
    expect(unit(machine, "ActiveState") == "inactive", "the service waits for its settings")
    exposure = machine.run("systemd-analyze security --threshold=25 perch | tail -1")
    return f"exposure {exposure.split(': ')[1].split()[0]}"


def provision(machine):
    """From a file that only root can read."""
    machine.run("umask 077; echo '{id: press-3, site: plant-a}' > /root/batch.yaml")
    machine.run("cd /root; perch provision --from batch.yaml")
    expect(unit(machine, "ActiveState") == "active", "provisioning starts the service")
    expect(not machine.run("find /etc/perch /var/lib/perch ! -user perch"), "all files are perch's")
    login = "https://127.0.0.1:8443/login"
    machine.run(
        f"{PYTHON} -c 'import ssl, urllib.request as web; "
        f'web.urlopen("{login}", context=ssl._create_unverified_context())\''
    )
    return "the console answers"


def measure(machine):
    """With settings that root left unreadable, and drivers that load after the service starts."""
    (machine.stick / "stations.yaml").write_text(STATIONS)
    machine.run(f"""
        (umask 077; cat /etc/perch/device.yaml {STICK}/stations.yaml > /root/device.yaml)
        mv /root/device.yaml /etc/perch
        mkdir -p /etc/systemd/system/perch.service.d
        cd /etc/systemd/system/perch.service.d
        printf '[Service]\\nEnvironment=PYLON_CAMEMU=1\\n' > emulator.conf
        echo options vivid node_types=1 num_inputs=1 input_types=0 > /etc/modprobe.d/vivid.conf
        echo vivid > /etc/modules-load.d/vivid.conf
        modprobe -r ftdi_sio usbserial
        systemctl daemon-reload
        systemctl restart perch
        modprobe -a vivid ftdi_sio
        cmp /etc/perch/device.yaml /etc/perch/device.yaml.last-good
    """)
    reading = await_reading(machine)
    expect(reading["clock"] == "unsynced", "the record says that the clock is not set")
    await_record(machine, station="table", reason="no_model")
    await_record(machine, event="arm_online")
    machine.run("true <> /dev/tcp/127.0.0.1/502")
    # A miss would have added to the service's copy.
    machine.run("diff -r /opt/perch/share/numba /run/perch/numba")
    fields = "PERCH_STATION=belt PRIORITY=4 SYSLOG_IDENTIFIER=perch"
    expect(machine.run(f"journalctl -q {fields}"), "the journal names the station")
    return f"vivid d50 {reading['values']['d50_mm']} mm; Basler, arm, port 502; nothing compiled"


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


def reboot(machine):
    before = records(machine)
    machine.shut_down()
    machine.boot()
    reading = await_reading(machine, after=before)
    return f"first reading {reading['uptime_s']:.0f} s after the kernel started"


def power_cut(machine):
    before = records(machine)
    machine.cut_power()
    machine.boot()
    await_record(machine, after=before)
    expect(records(machine)[: len(before)] == before, "every record is kept")
    return f"the daemon runs again, with {len(before)} records kept"


def upgrade(machine):
    before = records(machine)
    machine.run("cp /etc/perch/device.yaml /root/before.yaml")
    machine.run(f"sh {STICK}/second/install; cmp /etc/perch/device.yaml /root/before.yaml")
    version = machine.run("dpkg-query -Wf '${Version}' perch")
    expect(version.endswith("+1"), "the later version is installed")
    await_reading(machine, after=before)
    expect(records(machine)[: len(before)] == before, "every record is kept")
    return f"to {version}, with settings and {len(before)} records kept"


def watchdog(machine):
    timeouts = machine.run("journalctl -u perch | grep 'Watchdog timeout' || true")
    expect(not timeouts, "a daemon that measures is left alone")
    before = records(machine)
    machine.run("kill -STOP $(systemctl show --value -p MainPID perch)")
    await_record(machine, after=before)
    machine.run("journalctl -b -u perch | grep 'Watchdog timeout'")
    machine.run("journalctl -b -u perch | grep 'most recent call first'")
    return "a hung daemon is restarted, and its threads are in the journal"


def clean_exit(machine):
    before = records(machine)
    machine.wait_until("systemctl is-active perch")
    machine.run("kill -TERM $(systemctl show --value -p MainPID perch)")
    await_record(machine, after=before)
    machine.run("journalctl -b -u perch -o cat | grep -A2 'Deactivated succ' | grep 'Scheduled re'")
    return "the daemon is started again"


def fleet(machine):
    machine.run(f"perch fleet init --host fleet.example --root-key {STICK}/root.key")
    machine.run("systemctl start perch-fleet")
    machine.wait_until("true <> /dev/tcp/127.0.0.1/8470")
    expect(not machine.run("find /var/lib/perch-fleet ! -user perch-fleet"), "it owns its files")
    return "its service listens"


def remove(machine):
    before = records(machine)
    machine.run("DEBIAN_FRONTEND=noninteractive apt-get --yes purge perch")
    machine.run("test ! -e /opt/perch; cmp /etc/perch/device.yaml /root/before.yaml")
    expect(unit(machine, "ActiveState") == "inactive", "the service is stopped")
    expect(records(machine)[: len(before)] == before, "every record is kept")
    return f"settings and {len(before)} records are kept"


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


def arm_on_usb(folder):
    """The simulated arm, and QEMU's options for a USB serial adapter that leads to it."""
    cable = Cable(folder / "arm", SimulatedArm(Cell(), speed=1, on_home=lambda: None))
    adapter = "-device qemu-xhci -chardev serial,id=arm,path=arm -device usb-serial,chardev=arm"
    return cable, adapter.split()


STEPS = (install, provision, measure, sandbox, reboot, power_cut, upgrade, watchdog, clean_exit)
STEPS += (fleet, remove)


def packages_for_the_guest(folder):
    """Those that the command line names, or a new build."""
    build = ("-m", "provisioning.package", "--release=bookworm", "--arch=amd64", "--out", folder)
    return Path(sys.argv[1] if sys.argv[1:] else run(sys.executable, *build).strip())


def main():
    with TemporaryDirectory(prefix="perch-installation-") as name:
        folder = Path(name)
        packages = packages_for_the_guest(folder)
        repack_as_later(shutil.copytree(packages, folder / "stick/first"), folder / "stick/second")
        cable, adapter = arm_on_usb(folder)
        with closing(cable), Machine(folder, *adapter) as machine:
            for step in STEPS:
                began = time.monotonic()
                shown = step(machine)
                print(f"{step.__name__:10} {time.monotonic() - began:4.0f} s  {shown}", flush=True)


if __name__ == "__main__":
    main()
