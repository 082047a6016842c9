"""MobileNetV2, from timm's weights."""

from collections.abc import Iterator, Mapping

import cv2
import numpy as np

from edge.inference.arrays import Array
from edge.inference.backbones.imagenet import normalised
from edge.inference.flatbuffer import Tensor
from edge.inference.graph import Activation, Graph, fold_batch_norm
from edge.inference.network import Floats
from edge.inference.quantize import quantize_fully

# Blocks in each stage after the first, and the stride of the first of them.
_STAGES = ((2, 2), (3, 2), (4, 2), (3, 1), (3, 2), (1, 1))
_NORM_PARTS = ("weight", "bias", "running_mean", "running_var")


def convert(weights: Mapping[str, Array], width: int, height: int) -> bytes:
    graph = Graph((1, height, width, 3))
    return quantize_fully(graph.finish(feature_map(graph, weights)), _collages(width, height))


def convert_texture(weights: Mapping[str, Array], width: int, height: int) -> bytes:
    graph = Graph((1, height, width, 3))
    cells = feature_map(graph, weights, texture=True)
    return quantize_fully(graph.finish(cells), _collages(width, height))


def feature_map(graph: Graph, weights: Mapping[str, Array], texture: bool = False) -> Tensor:
    """With `texture` it stops early, and gives three stages side by side at a stride of 16."""

    def folded(conv: str, norm: str) -> tuple[Array, Array]:
        scale, shift, mean, variance = (weights[f"{norm}.{part}"] for part in _NORM_PARTS)
        return fold_batch_norm(weights[f"{conv}.weight"], scale, shift, mean, variance)

    def layer(
        x: Tensor, conv: str, norm: str, activation: Activation = "relu6", stride: int = 1
    ) -> Tensor:
        return graph.conv(x, *folded(conv, norm), stride=stride, activation=activation)

    kernel, bias = folded("conv_stem", "bn1")
    x = graph.conv(*normalised(graph, kernel), bias, stride=2, activation="relu6")
    x = layer(x, "blocks.0.0.conv_dw", "blocks.0.0.bn1")
    x = layer(x, "blocks.0.0.conv_pw", "blocks.0.0.bn2", "none")
    stages = []
    for stage, (blocks, stride) in enumerate(_STAGES[:4] if texture else _STAGES, start=1):
        for number in range(blocks):
            block = f"blocks.{stage}.{number}"
            y = layer(x, f"{block}.conv_pw", f"{block}.bn1")
            y = layer(y, f"{block}.conv_dw", f"{block}.bn2", stride=1 if number else stride)
            y = layer(y, f"{block}.conv_pwl", f"{block}.bn3", "none")
            x = graph.add(x, y) if number else y
        stages.append(x)
    if texture:
        return graph.concatenate([graph.resize(stages[1], *x.shape[1:3]), *stages[2:]])
    return layer(x, "conv_head", "bn2")


def _collages(width: int, height: int) -> Iterator[Floats]:
    """Overlapping discs of all sizes have a photo's statistics, and show nobody's site."""
    random = np.random.RandomState(0)
    for _ in range(8):
        image = np.full((height, width, 3), 0.5, np.float32)
        for radius in np.sort(2 / random.uniform(0.02, 1, 1500))[::-1]:
            centre = random.randint(width), random.randint(height)
            colour = random.uniform(0.1, 0.9) + random.normal(0, 0.1, 3)
            cv2.circle(image, centre, int(radius), colour.tolist(), cv2.FILLED)
        yield cv2.GaussianBlur(image, (0, 0), 0.7).clip(0, 1).astype(np.float32)[None]
