"""The colour statistics that both pretrained backbones expect."""

import numpy as np

from edge.inference.arrays import Array
from edge.inference.flatbuffer import Tensor
from edge.inference.graph import Graph

MEAN = np.array([0.485, 0.456, 0.406])
DEVIATION = np.array([0.229, 0.224, 0.225])


def normalised(graph: Graph, weight: Array) -> tuple[Tensor, Array]:
    """The centred input, and the first convolution's weight with the scaling folded in."""
    return graph.add(graph.input, -MEAN), weight / DEVIATION[:, None, None]
