"""E-LBP beside scikit-image's plain LBP, and a large three-band panel through the daemon."""

import json
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import skimage
from skimage.feature import local_binary_pattern

from benchmarks.cost import run_perch
from benchmarks.tables import paragraph, row, run_parts, table
from edge.simulation.panels import FLAWS, Panels, save_set
from edge.store.reader import read_records
from edge.tasks.defect.elbp import RINGS, elbp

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
    table(
        f"""The best CPU time for E-LBP's four operators, beside the one operator of scikit-image
        {skimage.__version__} on the same rings.""",
        *("Frame", "Perch", "scikit-image", "Ratio"),
    )
    for size, runs in (((200, 200), 9), ((1600, 1200), 2)):
        grey = Panels(size=size).panel(0).bands["nir"]
        ours = cpu_ms(lambda grey=grey: elbp(grey), runs)
        peer = cpu_ms(
            lambda g=grey: [local_binary_pattern(g, p, r, "uniform") for r, p in RINGS], runs
        )
        row("{}x{}".format(*size), f"{ours:,.1f} ms", f"{peer:,.1f} ms", f"{peer / ours:.1f}")


def daemon() -> None:
    """Late fusion is the dearest choice. The difference of two runs leaves start-up out."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        labels = ["ok"] * 6 + list(FLAWS) * 2
        save_set(Panels(), labels, folder / "set")
        flags = "--out", "panels.perch", "--backbone", "mobilenetv2", "--fusion", "late"
        training = run_perch(folder, "train", "defect", "set", *flags)
        costs = []
        for cycles in CYCLES:
            (folder / "device.yaml").write_text(CONFIG % cycles)
            costs.append(run_perch(folder, "run", "--cycles", cycles).cpu_s)
        records = map(json.loads, read_records(folder / f"data-{CYCLES[-1]}"))
        assert all(r.get("status") != "invalid" for r in records), "a refused frame costs less"
        each = (np.diff(costs) / np.diff(CYCLES)).item()
        paragraph(
            f"""A simulated panel of 1600x1200 in three bands, with `mobilenetv2` and late fusion,
            takes the daemon {each:.2f} s of CPU time from grab to commit, the simulation included.
            Training on {len(labels)} such panels takes {training.cpu_s:.0f} s."""
        )


if __name__ == "__main__":
    run_parts(descriptors, daemon)
