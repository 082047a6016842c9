"""Float graphs to int8, through ai-edge-quantizer. Inputs and outputs stay float32."""

import io
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stderr

from ai_edge_quantizer import Quantizer, recipe
from ai_edge_quantizer.algorithm_manager import AlgorithmName
from ai_edge_quantizer.calibrator import Calibrator
from ai_edge_quantizer.qtyping import TFLOperationName
from ai_edge_quantizer.recipe_manager import RecipeManager
from ai_edge_quantizer.utils.qsv_utils import min_max_update

from edge.inference.flatbuffer import INPUT, SIGNATURE
from edge.inference.network import Floats
from edge.inference.quiet import without_greeting


def quantize_weights(graph: bytes) -> bytes:
    """Int8 weights, with activations scaled at each run. For transformers; needs no examples."""
    with _quietly():
        return _export(Quantizer(graph, recipe.dynamic_wi8_afp32()), None)


def quantize_fully(graph: bytes, examples: Iterable[Floats]) -> bytes:
    """Int8 weights and activations, scaled to suit `examples`. For convolutional networks."""
    operations = RecipeManager()
    operations.load_quantization_recipe(recipe.static_wi8_ai8())
    for end in (TFLOperationName.INPUT, TFLOperationName.OUTPUT):
        operations.add_quantization_config(".*", end, algorithm_key=AlgorithmName.NO_QUANTIZE)
    with _quietly():
        with without_greeting():
            # The default is a moving average, which the first example dominates.
            ranges = Calibrator(graph, num_threads=1, qsv_update_func=min_max_update)
        ranges.calibrate({SIGNATURE: [{INPUT: example} for example in examples]}, operations)
        quantizer = Quantizer(graph, operations.get_quantization_recipe())
        return _export(quantizer, ranges.get_model_qsvs())


def _export(quantizer: Quantizer, ranges: object) -> bytes:
    return bytes(quantizer.quantize(ranges, enable_progress_report=False).quantized_model)


@contextmanager
def _quietly() -> Iterator[None]:
    """Some of the quantizer's progress bars have no switch."""
    with warnings.catch_warnings(), redirect_stderr(io.StringIO()):
        warnings.filterwarnings("ignore", ".*experimental_preserve_all_tensors")
        yield
