"""Scores the demo's model on halls that it never saw: python models/demo-bins/score.py"""

import numpy as np

from edge.demo.models import fit_bins, photograph_bins
from edge.simulation.hall import Hall
from edge.simulation.light import DAY
from edge.tasks.registry import find_method, find_task

SEEDS = range(100, 120)
FRAMES_A_SEED = 12

if __name__ == "__main__":
    task, model = find_task("fill"), fit_bins()
    measure = find_method(task, model.method).load(model, task.options())
    samples, measurements = [], []
    for seed in SEEDS:
        times = np.sort(np.random.default_rng(seed).uniform(0, DAY, FRAMES_A_SEED))
        for sample in photograph_bins(Hall(seed), times):
            samples.append(sample)
            measurements.append(measure(sample.read_frames()))
    ok = sum(measurement.status == "ok" for measurement in measurements)
    print(f"{len(samples)} photos, {ok} ok:", task.score(samples, measurements))
