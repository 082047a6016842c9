"""A .tflite graph, ready to run on LiteRT."""

import hashlib
import threading
import weakref

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from numpy.typing import NDArray

from edge.errors import InputError
from edge.inference.quiet import without_greeting

Floats = NDArray[np.float32]


class Network:
    """One float32 input, and float32 outputs. Any thread may call `run`."""

    def __init__(self, graph: bytes) -> None:
        try:
            # With one thread LiteRT starts no pool, so nothing spins between readings.
            self._interpreter = Interpreter(model_content=graph, num_threads=1)
            self._interpreter.allocate_tensors()
            (self._input,) = self._interpreter.get_input_details()
        except (ValueError, RuntimeError) as error:
            cause = str(error).partition("\n")[0]
            raise InputError(f"LiteRT cannot run the network ({cause}); train again") from None
        self._outputs = self._interpreter.get_output_details()
        self._lock = threading.RLock()
        self.input_shape: tuple[int, ...] = tuple(self._input["shape"].tolist())

    def run(self, batch: Floats) -> list[Floats]:
        with self._lock:
            self._interpreter.set_tensor(self._input["index"], batch)
            self._interpreter.invoke()
            return [self._interpreter.get_tensor(output["index"]) for output in self._outputs]

    def run_at_any_size(self, batch: Floats) -> list[Floats]:
        """For a network that is not shared, and in which no operator holds a size."""
        with self._lock:
            if batch.shape != self.input_shape:
                self._interpreter.resize_tensor_input(self._input["index"], batch.shape)
                self._interpreter.allocate_tensors()
                self.input_shape = batch.shape
            return self.run(batch)


_loaded: weakref.WeakValueDictionary[bytes, Network] = weakref.WeakValueDictionary()
_loading = threading.RLock()


def load_network(graph: bytes) -> Network:
    """The one network for this content, freed with its last user. Raises InputError."""
    key = hashlib.sha256(graph).digest()
    with _loading:
        network = _loaded.get(key)
        if network is None:
            network = _loaded[key] = own_network(graph)
        return network


def own_network(graph: bytes) -> Network:
    """A network that is not shared, and so runs beside the others. Raises InputError."""
    with _loading, without_greeting():
        return Network(graph)
