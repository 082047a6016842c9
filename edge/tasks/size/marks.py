"""Runs the `edges` network over a photo, at every scale from the finest to the coarsest."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np

from edge.inference.parallel import on_all_cores
from edge.optics.frame import Pixels
from edge.tasks.size.levelling import amplify, light_gain
from edge.tasks.size.network import BELT, FINES, SIZE, SOLID, mark_tile

_TILE_PX = 420
_MARGIN_PX = 16
# The network halves its input four times.
_STRIDE_PX = 16
_COARSEST_PX = 56
_FEWEST_SCALES = 4
# A frame this small is enlarged first, which costs little and finds smaller grains.
_FEW_PIXELS = 150_000
_MANY_PIXELS = 1_000_000
# Half the size will do where grains under this width are under this share of the material.
_SMALL_PX, _MOST_SMALL = 14, 0.3


@dataclass(frozen=True, eq=False)
class Scale:
    """`marks` has a plane a mark. One of its pixels is `step` pixels of the photo wide."""

    marks: Pixels
    step: float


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
    gains = list(on_all_cores(light_gain, photos))
    marks: list[Pixels] = [np.empty((6, *_halved(photo)), np.uint8) for photo in photos]

    def fill_in(tile: tuple[int, tuple[slice, slice], tuple[slice, slice]]) -> None:
        number, (rows, seen_rows), (columns, seen_columns) = tile
        planes = mark_tile(_levelled(photos[number], gains[number], seen_rows, seen_columns))
        kept = marks[number][:, rows, columns]
        top, left = rows.start - seen_rows.start // 2, columns.start - seen_columns.start // 2
        for target, plane in zip(kept, planes, strict=True):
            target[:] = plane[top : top + target.shape[0], left : left + target.shape[1]]

    tiles = [
        (number, rows, columns)
        for number, photo in enumerate(photos)
        for rows, columns in product(*map(_spans, photo.shape[:2]))
    ]
    list(on_all_cores(fill_in, tiles))
    return marks


def _levelled(photo: Pixels, gain: Pixels, rows: slice, columns: slice) -> Pixels:
    """A tile, mirrored where it reaches past the photo."""
    tile = amplify(photo[rows, columns], gain[rows, columns])
    below, beside = rows.stop - rows.start - len(tile), columns.stop - columns.start - tile.shape[1]
    return cv2.copyMakeBorder(tile, 0, below, 0, beside, cv2.BORDER_REFLECT)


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
