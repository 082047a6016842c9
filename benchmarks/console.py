"""What the console costs the daemon: memory, its schedule, and pages on a large store."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.console_memory import memory
from benchmarks.console_pages import page_times
from benchmarks.console_schedule import schedules
from edge.demo.models import photograph_bins
from edge.inference.model_file import write_model
from edge.simulation.hall import Hall
from edge.simulation.light import DAY
from edge.tasks.fill import TASK
from edge.tasks.protocol import FitOptions
from edge.training.fitting import fit_model
from tests.rigs.device import save_photos

A_YEAR = 365 * 24 * 60


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, hall = Path(name), Hall(1, fill_hours=5)
        samples = photograph_bins(hall, np.linspace(0, 2 / 3 * DAY, 12))
        write_model(
            fit_model(TASK, None, samples, FitOptions(TASK.options())), folder / "bins.perch"
        )
        save_photos(folder / "frames", [hall.shoot(5000).pixels[..., ::-1]])
        memory(folder)
        page_times(folder / "day", 24 * 60)
        page_times(folder / "year", A_YEAR)
        schedules(folder / "year", samples)


if __name__ == "__main__":
    main()
