"""Builds a float graph, layer by layer.

Images are NHWC. Weights are taken as torch lays them out, so a state dict needs no reshaping.
"""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from edge.inference.arrays import Array
from edge.inference.flatbuffer import Flatbuffer, Tensor

Activation = Literal["none", "relu", "relu6"]


class Graph(Flatbuffer):
    """Start from `input`, add layers, and `finish` with the outputs."""

    def conv(
        self,
        x: Tensor,
        weight: Array,
        bias: Array | None = None,
        *,
        stride: int = 1,
        padding: int | None = None,
        dilation: int = 1,
        activation: Activation = "none",
    ) -> Tensor:
        """torch's Conv2d, full or depthwise by the weight's shape; it pads by half a kernel."""
        channels, channels_in, kernel, _ = weight.shape
        reach = dilation * (kernel - 1)
        padding = reach // 2 if padding is None else padding
        size = [(side + 2 * padding - reach - 1) // stride + 1 for side in x.shape[1:3]]
        # With a stride, LiteRT's SAME pads one side more than the other, and torch does not.
        same = stride == 1 and 2 * padding == reach
        if padding and not same:
            x = self.pad(x, padding)
        fields: dict[str, Any] = {
            "padding": schema.Padding.SAME if same else schema.Padding.VALID,
            "strideW": stride,
            "strideH": stride,
            "dilationWFactor": dilation,
            "dilationHFactor": dilation,
            **_fused(activation),
        }
        if channels_in == x.shape[3]:
            name, options, axes = "CONV_2D", "Conv2DOptions", (0, 2, 3, 1)
        else:
            name, options, axes = "DEPTHWISE_CONV_2D", "DepthwiseConv2DOptions", (1, 2, 3, 0)
            fields["depthMultiplier"] = channels // x.shape[3]
        inputs = (x, weight.transpose(axes), np.zeros(channels) if bias is None else bias)
        return self.operator(name, inputs, (x.shape[0], *size, channels), options, **fields)

    def linear(
        self, x: Tensor, weight: Array, bias: Array, activation: Activation = "none"
    ) -> Tensor:
        return self.operator(
            "FULLY_CONNECTED",
            (x, weight, bias),
            (*x.shape[:-1], len(weight)),
            "FullyConnectedOptions",
            keepNumDims=True,
            **_fused(activation),
        )

    def pad(self, x: Tensor, pixels: int) -> Tensor:
        margins = np.array([[0, 0], [pixels, pixels], [pixels, pixels], [0, 0]])
        return self.operator("PAD", (x, margins), (x.shape + margins.sum(1)).tolist())

    def max_pool(self, x: Tensor, size: int = 2) -> Tensor:
        batch, height, width, channels = x.shape
        return self.operator(
            "MAX_POOL_2D",
            (x,),
            (batch, height // size, width // size, channels),
            "Pool2DOptions",
            padding=schema.Padding.VALID,
            **dict.fromkeys(("strideW", "strideH", "filterWidth", "filterHeight"), size),
        )

    def resize(self, x: Tensor, height: int, width: int) -> Tensor:
        """torch's bilinear `interpolate`, with align_corners=False."""
        return self.operator(
            "RESIZE_BILINEAR",
            (x, np.array([height, width])),
            (x.shape[0], height, width, x.shape[3]),
            "ResizeBilinearOptions",
            halfPixelCenters=True,
        )

    def add(self, x: Tensor, y: Tensor | Array, activation: Activation = "none") -> Tensor:
        shape = np.broadcast_shapes(x.shape, y.shape)
        return self.operator("ADD", (x, y), shape, "AddOptions", **_fused(activation))

    def multiply(self, x: Tensor, y: Tensor | Array) -> Tensor:
        return self.operator("MUL", (x, y), np.broadcast_shapes(x.shape, y.shape), "MulOptions")

    def concatenate(self, parts: Sequence[Tensor], axis: int = -1) -> Tensor:
        shape = list(parts[0].shape)
        shape[axis] = sum(part.shape[axis] for part in parts)
        return self.operator("CONCATENATION", parts, shape, "ConcatenationOptions", axis=axis)

    def mean(self, x: Tensor, axes: Sequence[int]) -> Tensor:
        """Keeps the axes, with length 1."""
        shape = np.array(x.shape)
        shape[list(axes)] = 1
        inputs = (x, np.array(axes))
        return self.operator("MEAN", inputs, shape.tolist(), "ReducerOptions", keepDims=True)

    def reshape(self, x: Tensor, shape: Sequence[int]) -> Tensor:
        return self.operator("RESHAPE", (x, np.array(shape)), shape)

    def transpose(self, x: Tensor, axes: Sequence[int]) -> Tensor:
        return self.operator("TRANSPOSE", (x, np.array(axes)), [x.shape[axis] for axis in axes])

    def slice(self, x: Tensor, start: Sequence[int], shape: Sequence[int]) -> Tensor:
        return self.operator("SLICE", (x, np.array(start), np.array(shape)), shape)

    def matmul(self, x: Tensor, y: Tensor, *, transpose_y: bool = False) -> Tensor:
        shape = (*x.shape[:-1], y.shape[-2 if transpose_y else -1])
        return self.operator("BATCH_MATMUL", (x, y), shape, "BatchMatMulOptions", adjY=transpose_y)

    def softmax(self, x: Tensor) -> Tensor:
        return self.operator("SOFTMAX", (x,), x.shape, "SoftmaxOptions", beta=1.0)

    def gelu(self, x: Tensor) -> Tensor:
        return self.operator("GELU", (x,), x.shape, "GeluOptions")

    def layer_norm(self, x: Tensor, weight: Array, bias: Array, epsilon: float) -> Tensor:
        last = [len(x.shape) - 1]
        centred = self.operator("SUB", (x, self.mean(x, last)), x.shape, "SubOptions")
        variance = self.add(self.mean(self.multiply(centred, centred), last), np.array([epsilon]))
        scaled = self.multiply(centred, self.operator("RSQRT", (variance,), variance.shape))
        return self.add(self.multiply(scaled, weight), bias)


def fold_batch_norm(
    weight: Array, scale: Array, shift: Array, mean: Array, variance: Array, epsilon: float = 1e-5
) -> tuple[Array, Array]:
    """The weight and bias of one convolution that equals one with no bias and its BatchNorm2d."""
    gain = scale / np.sqrt(variance + epsilon)
    weight, bias = weight * gain[:, None, None, None], shift - mean * gain
    # A dead channel is all bias, which would overflow int32 at the scale of its vanishing weights.
    least = 1e-4 * np.abs(bias)
    dead = np.abs(weight).max(axis=(1, 2, 3)) < least
    weight[dead, 0, 0, 0] = least[dead]
    return weight, bias


def _fused(activation: Activation) -> dict[str, Any]:
    return {"fusedActivationFunction": getattr(schema.ActivationFunctionType, activation.upper())}
