"""Rewrites the quantized graph so that it runs faster, and gives the very same numbers."""

import flatbuffers
from ai_edge_litert import schema_py_generated as schema


def rewritten(graph: bytes) -> bytes:
    model = schema.ModelT.InitFromPackedBuf(graph)
    _shuffle_in_int8(model.subgraphs[0])
    _read_pixel_pairs(model.subgraphs[0])
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def _shuffle_in_int8(graph: schema.SubGraphT) -> None:
    """The quantizer leaves DEPTH_TO_SPACE in floats, though it only moves values about."""
    tensors, operators = graph.tensors, graph.operators
    for before, shuffle, after in list(zip(operators, operators[1:], operators[2:], strict=False)):
        if isinstance(shuffle.builtinOptions, schema.DepthToSpaceOptionsT):
            shuffle.inputs, shuffle.outputs = before.inputs, after.outputs
            tensors[after.outputs[0]].quantization = tensors[before.inputs[0]].quantization
            operators.remove(before)
            operators.remove(after)


def _read_pixel_pairs(graph: schema.SubGraphT) -> None:
    """The input comes padded, and with two pixels side by side as one of six channels.

    LiteRT pads pixel by pixel, and its convolution takes as long for three channels as for eight.
    Neither the pixels nor the weights move in memory, so only their shapes change.
    """
    quantize, pad, conv = graph.operators[:3]
    graph.operators.remove(pad)
    _, height, width, _ = graph.tensors[pad.outputs[0]].shape
    for tensor in (*quantize.inputs, *quantize.outputs):
        graph.tensors[tensor].shape = [1, height, width // 2, 6]
    conv.inputs = [*quantize.outputs, *conv.inputs[1:]]
    kernels = graph.tensors[conv.inputs[1]]
    kernels.shape = [kernels.shape[0], 4, 2, 6]
    conv.builtinOptions.strideW = 1
