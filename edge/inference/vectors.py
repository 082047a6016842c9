"""Arithmetic on features that several tasks share."""

import numpy as np

from edge.inference.network import Floats


def unit(vectors: Floats) -> Floats:
    """Scaled to length 1 along the last axis. A zero vector stays zero."""
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)
