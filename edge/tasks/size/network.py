"""Runs the `edges` network on one tile of a photo."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from importlib import resources
from queue import LifoQueue
from threading import Lock

import cv2

from edge.inference.network import Network, own_network
from edge.optics.frame import Pixels
from edge.tasks.size.levelling import EVEN, NETWORK_INPUT

# The planes of the marks, each of 255. SIZE is 32 times the log2 of a diameter in pixels.
DEPTH, EDGE, SIZE, SOLID, FINES, BELT = range(6)

_LARGE_NETWORKS, _SMALL_NETWORKS = 2, 8
_SMALL_PIXELS = 256 * 256

_building = Lock()


def shipped(name: str) -> bytes:
    return resources.files("edge.networks").joinpath(f"edges/{name}").read_bytes()


def mark_tile(levelled: Pixels) -> list[Pixels]:
    """The planes of the marks, at half the size. The tile's sides are multiples of 16."""
    padded = cv2.copyMakeBorder(levelled, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=(EVEN,) * 3)
    pixel_pairs: Pixels = cv2.LUT(padded, NETWORK_INPUT).reshape(1, len(padded), -1, 6)
    with _network_for(*levelled.shape[:2]) as network:
        (logits,) = network.run_at_any_size(pixel_pairs)
    planes = cv2.transpose(logits.reshape(-1, 6)).reshape(6, *logits.shape[1:3])
    depth, edge, size, solid, fines, belt = planes
    fines, belt = cv2.exp(fines - solid), cv2.exp(belt - solid)
    solid = 1 / (1 + fines + belt)
    shares = 1 / (1 + cv2.exp(-depth)), 1 / (1 + cv2.exp(-edge)), (size + 5) / 8
    return [
        cv2.convertScaleAbs(p, alpha=255) for p in (*shares, solid, fines * solid, belt * solid)
    ]


@contextmanager
def _network_for(height: int, width: int) -> Iterator[Network]:
    """All stations share the networks, so that each adds no memory."""
    if height * width <= _SMALL_PIXELS:
        yield _small_network(height, width)
        return
    # A cache alone would let the first threads build a queue each, and wait on an emptied one.
    with _building:
        idle = _large_networks()
    network = idle.get()
    try:
        yield network
    finally:
        idle.put(network)


@lru_cache(_SMALL_NETWORKS)
def _small_network(height: int, width: int) -> Network:
    """One for each size: LiteRT takes as long to change its size as to run a small tile."""
    return own_network(shipped("edges.tflite"))


@cache
def _large_networks() -> LifoQueue[Network]:
    idle: LifoQueue[Network] = LifoQueue()
    for _ in range(_LARGE_NETWORKS):
        idle.put(own_network(shipped("edges.tflite")))
    return idle
