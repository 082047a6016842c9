"""Runs a backbone's graph on a photo."""

import hashlib
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.inference.cache import ArrayCache, cache_folder
from edge.inference.copies import load_copies
from edge.inference.network import Floats


@dataclass(frozen=True, eq=False)
class Features:
    # Rows, columns, channels.
    patches: Floats
    # The class token where the network has one, or else the mean of the patches.
    pooled: Floats


class Backbone:
    """A graph from RGB in 0..1 to a feature map and, optionally, a pooled vector."""

    def __init__(self, graph: bytes) -> None:
        self._networks = load_copies(graph)

    def features(self, rgb8: NDArray[Any]) -> Features:
        """Of the whole photo, stretched to the graph's input."""
        _, height, width, _ = self._networks.first.input_shape
        return self._features_of(cv2.resize(rgb8, (width, height), interpolation=cv2.INTER_AREA))

    def _features_of(self, resized: NDArray[Any]) -> Features:
        batch = np.divide(resized[None], 255, dtype=np.float32)
        with self._networks.borrow() as network:
            maps, *token = network.run(batch)
        return Features(maps[0], token[0].ravel() if token else maps[0].mean(axis=(0, 1)))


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
