"""Simulated panels as samples, and a backbone for them that needs no hub."""

import numpy as np

from edge.inference.graph import Graph
from edge.optics.frame import Frame
from edge.simulation.panels import FLAWS, Panels
from edge.tasks.sample import Sample

SMALL = (256, 192)
BANDS = ("visible", "nir", "thermal")
LESSONS = ["ok"] * 12 + list(FLAWS) * 4


def frames_of(panel, bands=BANDS, mm_per_px=None):
    return {band: Frame(panel.bands[band], mm_per_px) for band in bands}


def panel_samples(labels, seed=0, masks=True, bands=BANDS):
    def sample(number, label):
        panel = Panels(seed, SMALL).panel(number, label)
        read_mask = (lambda: panel.mask) if masks else None
        where = f"panel {number}"
        return Sample(
            where, where, bands, {"label": label}, None, lambda: frames_of(panel, bands), read_mask
        )

    return [sample(number, label) for number, label in enumerate(labels)]


def shade_graph():
    """Random curves of each cell's mean colour, from 1x96x96x3 to a map of 1x24x24x12."""
    random = np.random.default_rng(0)
    graph = Graph((1, 96, 96, 3))
    weight = np.tile(random.normal(size=(12, 3, 1, 1)), (1, 1, 4, 4)) / 16
    bias = 0.1 - weight.sum(axis=(1, 2, 3)) * random.uniform(0.3, 0.7, 12)
    return graph.finish(
        graph.conv(graph.input, weight, bias, stride=4, padding=0, activation="relu")
    )
