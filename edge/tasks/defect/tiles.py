"""Cuts a region into tiles, so that small defects stay in sight, and joins their features."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from edge.inference.backbones.features import Features
from edge.optics.frame import Frame, Pixels
from edge.tasks.defect.fusion import Mix

_SMALL_SIDE = 224
_SIDE = 448
# A tile may take in this many pixels a side before another is added.
_SPAN = 600


@dataclass(frozen=True)
class Tiling:
    """Every photo is stretched to these tiles, whatever its own size."""

    side: int
    columns: int
    rows: int

    def cut(self, pictures: Mapping[str, Pixels], mix: Mix) -> list[Pixels]:
        """The tiles of this mix, row by row."""
        strips = np.vsplit(_mixed([self._stretched(pictures[band]) for band in mix]), self.rows)
        return [tile for strip in strips for tile in np.hsplit(strip, self.columns)]

    def join(self, tiles: Sequence[Features]) -> Iterator[Features]:
        """The features of each mix, from those of its tiles."""
        for strips in np.arange(len(tiles)).reshape(-1, self.rows, self.columns).tolist():
            yield Features(
                np.vstack([np.hstack([tiles[n].patches for n in strip]) for strip in strips]),
                np.mean([tiles[n].pooled for strip in strips for n in strip], axis=0),
            )

    def _stretched(self, pixels: Pixels) -> Pixels:
        size = self.side * self.columns, self.side * self.rows
        shrinks = pixels.shape[1] >= size[0] and pixels.shape[0] >= size[1]
        return cv2.resize(
            pixels, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_CUBIC
        )


def find_tiling(sizes: Sequence[tuple[int, int]], most_tiles: int) -> Tiling:
    """For the usual one of these widths and heights."""
    usual = np.median(sizes, axis=0)
    if usual.max() <= 1.15 * _SMALL_SIDE:
        return Tiling(_SMALL_SIDE, 1, 1)
    counts = np.ceil(usual / _SPAN).astype(int)
    while counts.prod() > most_tiles:
        counts[np.argmax((counts - 1) / usual)] -= 1
    return Tiling(_SIDE, *counts.tolist())


def _mixed(pictures: Sequence[Pixels]) -> Pixels:
    """Early fusion shows the bands as colours: their mean would cancel what sets them apart."""
    if len(pictures) == 1:
        return Frame(pictures[0]).rgb8()
    greys = [Frame(picture).grey() for picture in pictures]
    thirds = np.array_split(np.repeat(greys, 3, axis=0), 3)
    return np.dstack([third.mean(axis=0) for third in thirds]).round().astype(np.uint8)
