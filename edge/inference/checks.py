"""Synthetic inputs that show whether a graph computes here what it did where it was made."""

import numpy as np

from edge.formats.manifest import Check
from edge.inference.network import Network

_SEEDS = (1, 2)
_VALUES_KEPT = 128
# Processors round int8 arithmetic differently, and a deep network adds the differences up.
_TOLERANCE = 0.2


def record_checks(network: Network) -> list[Check]:
    return [Check(seed=seed, outputs=_outputs(network, seed)) for seed in _SEEDS]


def passes(network: Network, check: Check) -> bool:
    found = _outputs(network, check.seed)
    if list(map(len, found)) != list(map(len, check.outputs)):
        return False
    return all(
        np.linalg.norm(np.subtract(now, then)) <= _TOLERANCE * np.linalg.norm(then) + 1e-4
        for now, then in zip(found, check.outputs, strict=True)
    )


def _outputs(network: Network, seed: int) -> list[list[float]]:
    # Only the legacy generator promises the same stream in every release of numpy.
    batch = np.random.RandomState(seed).random_sample(network.input_shape).astype(np.float32)
    kept = []
    for output in network.run(batch):
        places = np.linspace(0, output.size - 1, min(output.size, _VALUES_KEPT)).astype(int)
        kept.append(output.ravel()[places].astype(float).round(5).tolist())
    return kept
