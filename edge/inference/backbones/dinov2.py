"""DINOv2-small, a vision transformer, from timm's weights."""

import math
from collections.abc import Mapping

import numpy as np
from PIL import Image

from edge.inference.arrays import Array
from edge.inference.backbones.imagenet import normalised
from edge.inference.flatbuffer import Tensor
from edge.inference.graph import Graph
from edge.inference.quantize import quantize_weights

_PATCH = 14
_BLOCKS = 12
_HEADS = 6
_TEXTURE_BLOCKS = 9

Weights = Mapping[str, Array]


def convert(weights: Weights, width: int, height: int) -> bytes:
    return quantize_weights(float_graph(weights, width, height))


def convert_texture(weights: Weights, width: int, height: int) -> bytes:
    return quantize_weights(float_graph(weights, width, height, texture=True))


def float_graph(weights: Weights, width: int, height: int, texture: bool = False) -> bytes:
    graph = Graph((1, height, width, 3))
    x, kernel = normalised(graph, weights["patch_embed.proj.weight"])
    patches = graph.conv(x, kernel, weights["patch_embed.proj.bias"], stride=_PATCH, padding=0)
    _, rows, columns, channels = patches.shape
    positions = weights["pos_embed"]
    x = graph.add(patches, _resample(positions[0, 1:], rows, columns))
    token = graph.constant(weights["cls_token"] + positions[:, :1])
    x = graph.concatenate([token, graph.reshape(x, (1, rows * columns, channels))], axis=1)
    layers = []
    for number in range(_BLOCKS):
        if texture and number == _TEXTURE_BLOCKS:
            layers.append(graph.layer_norm(x, np.ones(channels), np.zeros(channels), epsilon=1e-6))
        prefix = f"blocks.{number}."
        block = {k.removeprefix(prefix): v for k, v in weights.items() if k.startswith(prefix)}
        x = graph.add(x, _attention(graph, _norm(graph, x, block, "norm1"), block))
        x = graph.add(x, _perceptron(graph, _norm(graph, x, block, "norm2"), block))
    x = _norm(graph, x, weights, "norm")
    if texture:
        x = graph.concatenate([*layers, x])
    channels = x.shape[-1]
    cells = graph.slice(x, (0, 1, 0), (1, rows * columns, channels))
    return graph.finish(
        graph.reshape(cells, (1, rows, columns, channels)),
        graph.slice(x, (0, 0, 0), (1, 1, channels)),
    )


def _resample(positions: Array, rows: int, columns: int) -> Array:
    # Pillow's bicubic filter is the antialiased one that timm uses; OpenCV's is not.
    side = math.isqrt(len(positions))
    planes = [
        Image.fromarray(plane.reshape(side, side)).resize((columns, rows), Image.Resampling.BICUBIC)
        for plane in positions.T
    ]
    return np.stack([np.asarray(plane) for plane in planes], axis=-1)[None]


def _norm(graph: Graph, x: Tensor, weights: Weights, name: str) -> Tensor:
    return graph.layer_norm(x, weights[f"{name}.weight"], weights[f"{name}.bias"], epsilon=1e-6)


def _attention(graph: Graph, x: Tensor, block: Weights) -> Tensor:
    _, tokens, channels = x.shape
    depth = channels // _HEADS

    def heads(part: int, gain: float = 1) -> Tensor:
        weight, bias = (np.split(block[f"attn.qkv.{k}"], 3)[part] for k in ("weight", "bias"))
        projected = graph.linear(x, weight * gain, bias * gain)
        return graph.transpose(graph.reshape(projected, (1, tokens, _HEADS, depth)), (0, 2, 1, 3))

    scores = graph.matmul(heads(0, gain=depth**-0.5), heads(1), transpose_y=True)
    mixed = graph.transpose(graph.matmul(graph.softmax(scores), heads(2)), (0, 2, 1, 3))
    return _scaled_linear(graph, graph.reshape(mixed, x.shape), block, "attn.proj", "ls1")


def _perceptron(graph: Graph, x: Tensor, block: Weights) -> Tensor:
    hidden = graph.gelu(graph.linear(x, block["mlp.fc1.weight"], block["mlp.fc1.bias"]))
    return _scaled_linear(graph, hidden, block, "mlp.fc2", "ls2")


def _scaled_linear(graph: Graph, x: Tensor, block: Weights, name: str, scale: str) -> Tensor:
    gain = block[f"{scale}.gamma"]
    return graph.linear(x, block[f"{name}.weight"] * gain[:, None], block[f"{name}.bias"] * gain)
