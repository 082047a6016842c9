"""Takes the Debian packages through a device's life, in a virtual machine with no network.

Give it the folder of a build for bookworm and amd64, or let it build one.
"""

import shutil
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.guest import (
    await_reading,
    await_record,
    expect,
    packages_for_the_guest,
    records,
    repack_as_later,
    unit,
)
from benchmarks.installation_sandbox import sandbox
from edge.arm.simulated import SimulatedArm
from edge.simulation.parts import Cell
from tests.rigs.arm import Cable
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
    machine.run("systemctl reload perch")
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


def arm_on_usb(folder):
    """The simulated arm, and QEMU's options for a USB serial adapter that leads to it."""
    cable = Cable(folder / "arm", SimulatedArm(Cell(), speed=1, on_home=lambda: None))
    adapter = "-device qemu-xhci -chardev serial,id=arm,path=arm -device usb-serial,chardev=arm"
    return cable, adapter.split()


STEPS = (install, provision, measure, sandbox, reboot, power_cut, upgrade, watchdog, clean_exit)
STEPS += (fleet, remove)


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
