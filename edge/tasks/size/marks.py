"""Runs the `edges` network over a photo, at every scale from the finest to the coarsest."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib import resources
from itertools import product
from queue import LifoQueue
from threading import Lock

import cv2
import numpy as np

from edge.inference.network import Network, own_network
from edge.inference.parallel import on_all_cores
from edge.optics.frame import Pixels
from edge.tasks.size.levelling import NETWORK_INPUT, level_light

# The planes of a scale's marks, each of 255. SIZE is 32 times the log2 of a diameter in pixels.
DEPTH, EDGE, SIZE, SOLID, FINES, BELT = range(6)

_TILE_PX = 420
_MARGIN_PX = 16
# The network halves its input four times.
_STRIDE_PX = 16
_COARSEST_PX = 56
_FEWEST_SCALES = 4
_NETWORKS = 2
# A frame this small is enlarged first, which costs little and finds smaller grains.
_FEW_PIXELS = 150_000
_MANY_PIXELS = 1_000_000
# Half the size will do where grains under this width are under this share of the material.
_SMALL_PX, _MOST_SMALL = 14, 0.3

_building = Lock()


@dataclass(frozen=True, eq=False)
class Scale:
    """`marks` has a plane a mark. One of its pixels is `step` pixels of the photo wide."""

    marks: Pixels
    step: float


def shipped(name: str) -> bytes:
    return resources.files("edge.networks").joinpath(f"edges/{name}").read_bytes()


def mark_scales(rgb: Pixels) -> list[Scale]:
    """The photo at its own size, then halved again and again."""
    enlarged = rgb.size / 3 < _FEW_PIXELS
    photos = [rgb]
    while min(photos[-1].shape[:2]) >= 2 * _COARSEST_PX or len(photos) < _FEWEST_SCALES:
        photos.append(shrink(photos[-1], *_halved(photos[-1])))
    if enlarged:
        photos.insert(0, cv2.resize(rgb, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC))
    if rgb.size / 3 < _MANY_PIXELS:
        marks = _mark(photos)
    else:
        # The photo's own size takes three quarters of the time, and coarse material needs none.
        marks = _mark(photos[1:])
        if _shows_small_grains(marks[0]):
            marks = _mark(photos[:1]) + marks
    skipped = len(photos) - len(marks) - enlarged
    return [Scale(planes, 2.0 ** (n + 1)) for n, planes in enumerate(marks, skipped)]


def _shows_small_grains(marks: Pixels) -> bool:
    small = (marks[SIZE] < 32 * np.log2(_SMALL_PX)) & (marks[SOLID] > 127) | (marks[FINES] > 127)
    return bool(small.sum() >= _MOST_SMALL * np.count_nonzero(marks[BELT] <= 127))


def shrink(pixels: Pixels, height: int, width: int) -> Pixels:
    """To half the size, rounded up. Linear resizing then averages, and is the fastest."""
    return cv2.resize(pixels, (width, height))


def _halved(photo: Pixels) -> tuple[int, int]:
    return (photo.shape[0] + 1) // 2, (photo.shape[1] + 1) // 2


def _mark(photos: list[Pixels]) -> list[Pixels]:
    levelled = list(on_all_cores(level_light, photos))
    marks: list[Pixels] = [np.empty((6, *_halved(photo)), np.uint8) for photo in photos]

    def mark_tile(tile: tuple[int, tuple[slice, slice], tuple[slice, slice]]) -> None:
        number, (rows, seen_rows), (columns, seen_columns) = tile
        planes = _run(levelled[number], seen_rows, seen_columns)
        kept = marks[number][:, rows, columns]
        top, left = rows.start - seen_rows.start // 2, columns.start - seen_columns.start // 2
        for target, plane in zip(kept, planes, strict=True):
            target[:] = plane[top : top + target.shape[0], left : left + target.shape[1]]

    tiles = [
        (number, rows, columns)
        for number, photo in enumerate(photos)
        for rows, columns in product(*map(_spans, photo.shape[:2]))
    ]
    list(on_all_cores(mark_tile, tiles))
    return marks


def _spans(length: int) -> Iterator[tuple[slice, slice]]:
    """Tiles along one side: the marks that each gives, and the pixels that it sees.

    All see as many pixels, because LiteRT takes long to change its size.
    """
    count = -(-length // _TILE_PX)
    needed = length + 2 * _MARGIN_PX * (count - 1)
    seen = -(-needed // (count * _STRIDE_PX)) * _STRIDE_PX
    for number in range(count):
        start = number * (seen - 2 * _MARGIN_PX)
        first = start + (_MARGIN_PX if number else 0)
        last = start + seen - (_MARGIN_PX if number < count - 1 else 0)
        if first < length:
            yield slice(first // 2, last // 2), slice(start, start + seen)


def _run(levelled: Pixels, rows: slice, columns: slice) -> list[Pixels]:
    tile = levelled[rows, columns]
    below, beside = rows.stop - rows.start - len(tile), columns.stop - columns.start - tile.shape[1]
    padded = cv2.copyMakeBorder(tile, 0, below, 0, beside, cv2.BORDER_REFLECT)
    batch: Pixels = cv2.LUT(padded, NETWORK_INPUT)[None]
    # A cache alone would let the first threads build a queue each, and wait on an emptied one.
    with _building:
        idle = _idle_networks()
    network = idle.get()
    try:
        (logits,) = network.run_at_any_size(batch)
    finally:
        idle.put(network)
    depth, edge, size, solid, fines, belt = cv2.split(logits[0])
    fines, belt = cv2.exp(fines - solid), cv2.exp(belt - solid)
    solid = 1 / (1 + fines + belt)
    shares = 1 / (1 + cv2.exp(-depth)), 1 / (1 + cv2.exp(-edge)), (size + 5) / 8
    return [
        cv2.convertScaleAbs(p, alpha=255) for p in (*shares, solid, fines * solid, belt * solid)
    ]


@cache
def _idle_networks() -> LifoQueue[Network]:
    """All stations share these, so that each adds no memory."""
    idle: LifoQueue[Network] = LifoQueue()
    for _ in range(_NETWORKS):
        idle.put(own_network(shipped("edges.tflite")))
    return idle
