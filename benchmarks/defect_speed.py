"""E-LBP beside scikit-image's plain LBP, and a large three-band panel through the daemon."""

import json
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from skimage.feature import local_binary_pattern

from edge.simulation.panels import FLAWS, Panels, save_set
from edge.store.reader import read_records
from edge.tasks.defect.elbp import RINGS, elbp

PERCH = Path(sys.executable).with_name("perch")
CYCLES = 3, 13
CONFIG = """\
device: {id: bench, site: desk, data_dir: data-%d}
cameras:
  press: {driver: simulated, scene: panels, seed: 1}
stations:
  panels: {task: defect, camera: press, model: panels.perch, every: 100ms}
"""


def cpu_ms(work: Callable[[], object], runs: int) -> float:
    times = []
    for _ in range(runs):
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return 1000 * min(times)


def descriptors() -> None:
    for size, runs in (((200, 200), 9), ((1600, 1200), 2)):
        grey = Panels(size=size).panel(0).bands["nir"]
        ours = cpu_ms(lambda grey=grey: elbp(grey), runs)
        peer = cpu_ms(
            lambda g=grey: [local_binary_pattern(g, p, r, "uniform") for r, p in RINGS], runs
        )
        print(f"{size}: E-LBP {ours:.1f} ms, scikit-image {peer:.1f} ms, {peer / ours:.1f} times")


def perch_cpu_s(folder: Path, *arguments: object) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([PERCH, *map(str, arguments)], cwd=folder, check=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])


def daemon() -> None:
    """Late fusion is the dearest choice. The difference of two runs leaves start-up out."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        save_set(Panels(), ["ok"] * 6 + list(FLAWS) * 2, folder / "set")
        flags = "--out", "panels.perch", "--backbone", "mobilenetv2", "--fusion", "late"
        print(f"training: {perch_cpu_s(folder, 'train', 'defect', 'set', *flags):.0f} s")
        costs = []
        for cycles in CYCLES:
            (folder / "device.yaml").write_text(CONFIG % cycles)
            costs.append(perch_cpu_s(folder, "run", "--config", "device.yaml", "--cycles", cycles))
        records = map(json.loads, read_records(folder / f"data-{CYCLES[-1]}"))
        print([(r["status"], r["values"].get("label")) for r in records if r["kind"] == "reading"])
        each = (np.diff(costs) / np.diff(CYCLES)).item()
        print(f"a 1600x1200 panel in three bands, from grab to commit: {each:.2f} s of CPU time")


if __name__ == "__main__":
    descriptors()
    daemon()
