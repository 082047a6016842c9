"""Start-up, idle load, memory and stopping of the real daemon, connected to Mosquitto."""

import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import cv2
import psutil

from benchmarks.collages import mirrored
from benchmarks.tables import row, table
from edge.optics.photos import list_photos
from tests.conftest import PERCH, PUBLIC_PHOTOS
from tests.rigs.broker import Broker, wait_until
from tests.rigs.device import running_daemon, save_photos, stored, write_config

FILL = "task: fill, model: ../skips.perch"
SIZE = "task: size, mm_per_px: 0.6"
SKIPS = PUBLIC_PHOTOS / "fill/rolloff-skips"
FRAME_SIZE = (1600, 1200)
STARTS = 5
IDLE_S = 15
BUSY_READINGS = 30


def measure(folder: Path, stations: dict[str, str], broker_url: str) -> None:
    def configure(every: str) -> Path:
        timed = {name: f"{keys}, every: {every}" for name, keys in stations.items()}
        camera = "{driver: folder, path: ../frames, loop: true}"
        return write_config(folder, timed, f"mqtt: {{url: '{broker_url}'}}\n", camera)

    def readings() -> int:
        return min(len(stored(folder, station=name, kind="reading")) for name in stations)

    def wait_for_more(count: int) -> None:
        wait_until(lambda: readings() >= count, timeout_s=300)

    folder.mkdir()
    with running_daemon(configure("500ms")) as daemon:
        wait_for_more(BUSY_READINGS)
        status = Path(f"/proc/{daemon.pid}/status").read_text()
        peak_mb = int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6
        has_numba = "llvmlite" in Path(f"/proc/{daemon.pid}/maps").read_text()
    assert not stored(folder, status="invalid"), "a refused frame costs less than a measured one"

    starts, stops = [], []
    for start in range(STARTS):
        wanted, began = readings() + 1, time.monotonic()
        with running_daemon(configure("5min")) as daemon:
            wait_for_more(wanted)
            starts.append(time.monotonic() - began)
            if start == 0:
                time.sleep(2)
                idle_pct = psutil.Process(daemon.pid).cpu_percent(IDLE_S)
            began = time.monotonic()
            daemon.terminate()
            daemon.wait()
            stops.append(time.monotonic() - began)
    row(
        " and ".join(f"`{name}`" for name in stations),
        *(f"{statistics.median(starts):.1f} s", f"{idle_pct:.1f}%", f"{peak_mb:.0f} MB"),
        *("Yes" if has_numba else "No", f"{max(stops):.2f} s"),
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as name, Broker(Path(name)) as broker:
        folder = Path(name)
        train = [PERCH, "train", "fill", SKIPS, "--out", folder / "skips.perch"]
        subprocess.run(train, check=True, stdout=subprocess.DEVNULL)
        photos = list_photos(SKIPS)[:5] + list_photos(PUBLIC_PHOTOS / "size/conveyor-rock")[:5]
        save_photos(
            folder / "frames", [mirrored(cv2.imread(photo), FRAME_SIZE) for photo in photos]
        )
        table(
            f"""One folder camera of {FRAME_SIZE[0]}x{FRAME_SIZE[1]}, the default methods, and
            Mosquitto on loopback. The first reading is the median of {STARTS} warm starts, until
            every station has committed one. Idle load is the share of a core over {IDLE_S} s
            between readings. The peak is after {BUSY_READINGS} readings a station.""",
            *("Stations", "First reading", "Idle", "Peak resident", "Loads numba"),
            f"SIGTERM, worst of {STARTS}",
        )
        measure(folder / "one", {"fill": FILL}, broker.url)
        measure(folder / "two", {"fill": FILL, "size": SIZE}, broker.url)


if __name__ == "__main__":
    main()
