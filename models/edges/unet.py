"""The network in torch, and its way into an int8 graph."""

import numpy as np
import torch
from lessons import CROP, lesson
from rewrite import rewritten
from torch import nn

from edge.inference.flatbuffer import Tensor
from edge.inference.graph import Graph, fold_batch_norm
from edge.inference.quantize import quantize_fully
from edge.optics.frame import Pixels


def block(before: int, after: int, stride: int = 1, dilation: int = 1, size: int = 3) -> nn.Module:
    conv = nn.Conv2d(before, after, size, stride, dilation, dilation, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(after), nn.ReLU6(inplace=True))


class UNet(nn.Module):
    """Marks every second pixel, with the six planes of `lessons.make_targets`."""

    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList(
            nn.Sequential(*blocks)
            for blocks in (
                [block(3, 16, 2, size=4)],
                [block(16, 32, 2), block(32, 32)],
                [block(32, 48, 2), block(48, 48)],
                [block(48, 64, 2), block(64, 64), block(64, 64, dilation=2)],
            )
        )
        self.widen = nn.ModuleList(
            nn.ConvTranspose2d(before, after, 2, 2)
            for before, after in ((64, 48), (40, 32), (24, 16))
        )
        self.up = nn.ModuleList([block(48, 40), block(32, 24), block(16, 8)])
        self.head = nn.Conv2d(8, 6, 1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        skips = [x := stage(x) for stage in self.down]
        for widen, up, skip in zip(self.widen, self.up, skips[-2::-1], strict=True):
            x = up(widen(x) + skip)
        return self.head(x)


def export(network: UNet, photos: Pixels, targets: Pixels) -> bytes:
    """No operator holds a size, so the graph can be run on an input of any size."""
    graph = Graph((1, CROP, CROP, 3))

    def layer(x: Tensor, conv: nn.Conv2d, norm: nn.BatchNorm2d, _: nn.Module) -> Tensor:
        tensors = conv.weight, norm.weight, norm.bias, norm.running_mean, norm.running_var
        return graph.conv(
            x,
            *fold_batch_norm(*(tensor.detach().numpy() for tensor in tensors)),
            stride=conv.stride[0],
            padding=conv.padding[0],
            dilation=conv.dilation[0],
            activation="relu6",
        )

    x, skips = graph.input, []
    for stage in network.down:
        for parts in stage:
            x = layer(x, *parts)
        skips.append(x)
    for widen, up, skip in zip(network.widen, network.up, skips[-2::-1], strict=True):
        weight = widen.weight.detach().permute(2, 3, 1, 0).flatten(0, 2)[..., None, None]
        x = graph.conv(x, weight.numpy(), widen.bias.detach().repeat(4).numpy())
        x = graph.operator("DEPTH_TO_SPACE", (x,), skip.shape, "DepthToSpaceOptions", blockSize=2)
        x = layer(graph.add(x, skip), *up)
    x = graph.conv(x, network.head.weight.detach().numpy(), network.head.bias.detach().numpy())
    rng = np.random.default_rng(0)
    examples = (lesson(rng, photos, targets)[0][None] for _ in range(48))
    return rewritten(quantize_fully(graph.finish(x), examples))
