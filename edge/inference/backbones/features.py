"""Runs a backbone's graph on a photo."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.inference.network import Floats, load_network


@dataclass(frozen=True, eq=False)
class Features:
    # Rows, columns, channels.
    patches: Floats
    # The class token where the network has one, or else the mean of the patches.
    pooled: Floats


class Backbone:
    """A graph from RGB in 0..1 to a feature map and, optionally, a pooled vector."""

    def __init__(self, graph: bytes) -> None:
        self._network = load_network(graph)

    def features(self, rgb8: NDArray[Any]) -> Features:
        """Of the whole photo, stretched to the graph's input."""
        _, height, width, _ = self._network.input_shape
        resized = cv2.resize(rgb8, (width, height), interpolation=cv2.INTER_AREA)
        maps, *token = self._network.run(np.divide(resized[None], 255, dtype=np.float32))
        return Features(maps[0], token[0].ravel() if token else maps[0].mean(axis=(0, 1)))
