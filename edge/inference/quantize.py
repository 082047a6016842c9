"""Float graphs to int8, through ai-edge-quantizer. Inputs and outputs stay float32."""

from collections.abc import Iterable

from ai_edge_quantizer import Quantizer, algorithm_manager, qtyping, recipe

from edge.inference.flatbuffer import INPUT, SIGNATURE
from edge.inference.network import Floats

_Operation = qtyping.TFLOperationName


def quantize_weights(graph: bytes) -> bytes:
    """Int8 weights, with activations scaled at each run. For transformers; needs no examples."""
    quantizer = Quantizer(bytearray(graph), recipe.dynamic_wi8_afp32())
    return _export(quantizer, None)


def quantize_fully(graph: bytes, examples: Iterable[Floats]) -> bytes:
    """Int8 weights and activations, scaled to suit `examples`. For convolutional networks."""
    quantizer = Quantizer(bytearray(graph), recipe.static_wi8_ai8())
    for end in (_Operation.INPUT, _Operation.OUTPUT):
        quantizer.update_quantization_recipe(
            ".*", end, algorithm_key=algorithm_manager.AlgorithmName.NO_QUANTIZE
        )
    batches = [{INPUT: example} for example in examples]
    return _export(quantizer, quantizer.calibrate({SIGNATURE: batches}, num_threads=1))


def _export(quantizer: Quantizer, ranges: object) -> bytes:
    result = quantizer.quantize(ranges, enable_progress_bar=False, enable_progress_report=False)
    return bytes(result.quantized_model)
