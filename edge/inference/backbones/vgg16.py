"""The convolutions of VGG16, from timm's weights. It serves for fine-tuning only."""

from collections.abc import Mapping

from edge.inference.arrays import Array
from edge.inference.backbones.imagenet import normalised
from edge.inference.flatbuffer import Tensor
from edge.inference.graph import Graph

# The numbers of the convolutions before each pooling.
_BLOCKS = ((2,), (5, 7), (10, 12, 14), (17, 19, 21), (24, 26, 28))


def feature_map(graph: Graph, weights: Mapping[str, Array]) -> Tensor:
    centred, kernel = normalised(graph, weights["features.0.weight"])
    x = graph.conv(centred, kernel, weights["features.0.bias"], activation="relu")
    for block in _BLOCKS:
        for number in block:
            kernel, bias = (weights[f"features.{number}.{part}"] for part in ("weight", "bias"))
            x = graph.conv(x, kernel, bias, activation="relu")
        x = graph.max_pool(x)
    return x
