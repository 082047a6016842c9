"""A few numbers that say whether a frame can be read, whatever its size and depth."""

from dataclasses import dataclass

import cv2
import numpy as np

from edge.optics.frame import Frame, Pixels, to_8_bits

THUMBNAIL_PX = 400

_CELLS = 16
_WHITE = 249
# What a stop more light, and a little over, turns white.
_NEARLY_WHITE = 166
_SHADOW = 64
_BLACK = 3
_REBLUR_PX = 2
# Of the highlight. Sensor noise stays below it in the band that is looked at.
_FAINTEST_TEXTURE = 0.004
# Thermal cameras put a narrow range of counts on a pedestal at least this high.
_LEAST_PEDESTAL = 2048
_COUNTS_A_GREY = 4
# No lens draws edges as narrow as those of noise. With it, shapes are this faint.
_NOISE_BLUR, NOISE_SHAPES = 0.3, 3


@dataclass(frozen=True, eq=False)
class Vitals:
    # The grey level, of 255, that the brightest hundredth of the frame reaches.
    highlight: float
    # Shares of the frame's levels: white, nearly white, and close to black.
    clipped: float
    nearly_clipped: float
    shadow: float
    # The width of the strongest edges, in pixels of the thumbnail, in the worse direction.
    blur: float
    # Light and shade: how far the grey level of a cell is from that of its neighbours.
    shapes: float
    # For each cell of a grid: its texture, where 1 is the faintest, and its mean colour.
    texture: Pixels
    colours: Pixels

    @property
    def plain(self) -> Pixels:
        return self.texture < 1

    @property
    def has_detail(self) -> bool:
        """Whether something in it stands well clear of a sensor's noise."""
        return bool((self.texture > 4).mean() > 0.03)

    @property
    def is_noise(self) -> bool:
        return self.blur < _NOISE_BLUR and self.shapes < NOISE_SHAPES


def thumbnail_size(size: tuple[int, int], longest: int = THUMBNAIL_PX) -> tuple[int, int]:
    shrink = max(1, max(size) / longest)
    return max(1, round(size[0] / shrink)), max(1, round(size[1] / shrink))


def thumbnail(frame: Frame) -> Pixels:
    """Eight bits, and at most THUMBNAIL_PX a side."""
    pixels = frame.pixels
    if (shrink := max(frame.size) / THUMBNAIL_PX) > 1:
        width, height = thumbnail_size(frame.size)
        # Averaging is quick only by whole factors.
        factor = 2 if shrink < 6 else int(shrink / 2)
        pixels = cv2.resize(pixels, (width * factor, height * factor))
        pixels = cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA)
    if pixels.dtype == np.uint16 and pixels.ndim == 2:
        low, middle, high = np.percentile(pixels[::2, ::2], (1, 50, 99))
        if low > max(_LEAST_PEDESTAL, high / 2) and middle < _WHITE * 257:
            gain = 1 / max(_COUNTS_A_GREY, (high - low) / 100)
            return np.clip(128 + (pixels - middle) * gain, 0, 255).astype(np.uint8)
    return to_8_bits(pixels)


def take_vitals(small: Pixels) -> Vitals:
    """From a thumbnail."""
    grey = Frame(small).grey()
    # The median keeps hot pixels from lighting up a dark frame.
    darker = _shares_up_to(cv2.medianBlur(grey, 3))
    highlight = float(np.searchsorted(darker, 0.99))
    unclipped = _shares_up_to(small.reshape(len(small), -1))
    # A black border takes no part in the exposure.
    lit = max(1 - unclipped[_BLACK], 0.01)
    fine = cv2.GaussianBlur(grey.astype(np.float32), (5, 5), 0.8)
    coarse = cv2.GaussianBlur(fine, (11, 11), _REBLUR_PX)
    texture = _cells(cv2.absdiff(cv2.blur(fine, (3, 3)), coarse))
    return Vitals(
        highlight=highlight,
        clipped=float((1 - unclipped[_WHITE]) / lit),
        nearly_clipped=float((1 - unclipped[_NEARLY_WHITE]) / lit),
        shadow=float(darker[_SHADOW]),
        blur=_edge_width(fine, coarse),
        shapes=float(np.abs(cv2.Laplacian(_cells(coarse), -1)[1:-1, 1:-1]).mean()),
        texture=texture / (_FAINTEST_TEXTURE * np.clip(highlight, 30, 110)),
        colours=Frame(_cells(small)).rgb8(),
    )


def _shares_up_to(levels: Pixels) -> Pixels:
    return np.cumsum(cv2.calcHist([levels], [0], None, [256], [0, 256])) / levels.size


def _cells(pixels: Pixels) -> Pixels:
    side = _CELLS * 16
    even = cv2.resize(pixels, (side, side), interpolation=cv2.INTER_NEAREST)
    return cv2.resize(even, (_CELLS, _CELLS), interpolation=cv2.INTER_AREA)


def _edge_width(fine: Pixels, coarse: Pixels) -> float:
    """More blur flattens a crisp edge a lot and a soft one hardly, whatever their contrast."""
    before, after = (
        np.array([_steepness(np.diff(pixels, axis=axis)) for axis in (0, 1)])
        for pixels in (fine, coarse)
    )
    # Stripes have no edges to judge along their length.
    edged = after > max(after.max() / 5, 1e-3)
    if not edged.any():
        return 0.0
    # A Gaussian edge of width w has a steepness that goes with w to the power of -3/4.
    flattening = (before[edged] / after[edged]).min() ** (8 / 3)
    return float(_REBLUR_PX / np.sqrt(max(flattening - 1, 0.01)))


def _steepness(slopes: Pixels) -> float:
    squares = np.square(slopes).ravel()
    return float(squares @ squares / max(squares.size, 1)) ** 0.25
