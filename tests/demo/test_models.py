import numpy as np

from edge.demo.models import fit_bins, fit_panels, photograph_bins, photograph_panel
from edge.simulation.hall import Hall
from edge.simulation.light import HOUR
from edge.simulation.panels import FLAWS, Panels
from edge.tasks.registry import find_method, find_task


def test_the_model_reads_the_hall_that_the_demo_watches():
    task, model = find_task("fill"), fit_bins()
    measure = find_method(task, model.method).load(model, task.options())
    samples = photograph_bins(Hall(0), np.arange(0.8, 15) * HOUR)
    assert "no_bin" in {sample.cells["label"] for sample in samples}
    metrics = task.score(samples, [measure(sample.read_frames()) for sample in samples])
    assert metrics["presence_accuracy"] == 1
    assert metrics["mean_error_points"] < 5


def test_the_model_finds_the_flaws_of_the_press_that_the_demo_watches():
    task, model = find_task("defect"), fit_panels()
    measure = find_method(task, model.method).load(model, task.options())
    samples = (
        photograph_panel(Panels(0), n, label) for n, label in enumerate(["ok"] * 5 + [*FLAWS])
    )
    found = [measure(sample.read_frames()).values["defective"] for sample in samples]
    assert found == [False] * 5 + [True] * 5
