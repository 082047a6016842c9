"""A tiny network made through the graph writer, shaped like a backbone."""

import numpy as np

from edge.inference.graph import Graph


def tiny_graph(seed=0):
    """Random filters, from 1x32x32x3 to a feature map of 1x8x8x16."""
    random = np.random.default_rng(seed)
    graph = Graph((1, 32, 32, 3))
    x = graph.conv(graph.input, random.normal(size=(8, 3, 3, 3)), stride=2, activation="relu")
    return graph.finish(graph.conv(x, random.normal(size=(16, 8, 3, 3)), stride=2))
