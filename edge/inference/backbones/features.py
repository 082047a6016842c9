"""Runs a backbone's graph on a photo."""

import hashlib
from collections import deque
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.inference.cache import ArrayCache, cache_folder
from edge.inference.network import Floats, Network, load_network, own_network
from edge.inference.parallel import is_worker


@dataclass(frozen=True, eq=False)
class Features:
    # Rows, columns, channels.
    patches: Floats
    # The class token where the network has one, or else the mean of the patches.
    pooled: Floats


class Backbone:
    """A graph from RGB in 0..1 to a feature map and, optionally, a pooled vector.

    Stations take turns on one network, which saves memory. Workers of `on_all_cores` get one each.
    """

    def __init__(self, graph: bytes) -> None:
        self._graph = graph
        self._network = load_network(graph)
        self._idle = deque([self._network])

    def features(self, rgb8: NDArray[Any]) -> Features:
        """Of the whole photo, stretched to the graph's input."""
        _, height, width, _ = self._network.input_shape
        return self._features_of(cv2.resize(rgb8, (width, height), interpolation=cv2.INTER_AREA))

    def _features_of(self, resized: NDArray[Any]) -> Features:
        if not is_worker():
            return _run(self._network, resized)
        try:
            network = self._idle.pop()
        except IndexError:
            network = own_network(self._graph)
        features = _run(network, resized)
        self._idle.append(network)
        return features


class FittingBackbone(Backbone):
    """Keeps features on disk for the next fit.

    They are rounded to 16 bits, so that a fit is the same with the cache and without it.
    """

    def __init__(self, graph: bytes) -> None:
        super().__init__(graph)
        self._graph_hash = hashlib.sha256(graph).digest()
        self._cache = ArrayCache(cache_folder() / "features")

    def _features_of(self, resized: NDArray[Any]) -> Features:
        key = hashlib.sha256(self._graph_hash + resized.tobytes()).hexdigest()
        arrays = self._cache.get(key)
        if not arrays:
            features = super()._features_of(resized)
            arrays = {name: array.astype(np.float16) for name, array in vars(features).items()}
            self._cache.put(key, arrays)
        return Features(**{name: array.astype(np.float32) for name, array in arrays.items()})


def _run(network: Network, resized: NDArray[Any]) -> Features:
    maps, *token = network.run(np.divide(resized[None], 255, dtype=np.float32))
    return Features(maps[0], token[0].ravel() if token else maps[0].mean(axis=(0, 1)))
