"""Whole-frame features that follow particle size, as further inputs of a calibration.

After P. Immonen, "Quality assurance of refuse derived fuel with machine vision" (2015).
"""

from collections.abc import Callable, Iterable, Mapping, Sequence

import cv2
import numpy as np

from edge.config.section import unknown
from edge.errors import InputError
from edge.formats.records import Values
from edge.optics.frame import Frame, Pixels
from edge.tasks.size.levelling import level_light
from edge.tasks.size.particles import Floats
from edge.tasks.size.segmenters import count_merged_regions, flatten_superpixels

_MOST_PIXELS = 250_000
_COLOURS = 8
_LOW_CYCLES = 6


def _colour_regions(rgb: Pixels) -> float:
    """The connected regions of eight colours that k-means finds."""
    colours = rgb.reshape(-1, 3).astype(np.float32)
    some = colours[:: 1 + len(colours) // 5000]
    # Starting from bands of brightness, the same photo always gives the same colours.
    start = np.argsort(np.argsort(some.sum(1))) * _COLOURS // len(some)
    until = cv2.TERM_CRITERIA_MAX_ITER, 10, 0.0
    count = min(_COLOURS, len(some))
    centres = cv2.kmeans(
        some, count, (start % count).astype(np.int32), until, 1, cv2.KMEANS_USE_INITIAL_LABELS
    )[2]
    nearest = ((centres**2).sum(1) - 2 * colours @ centres.T).argmin(1).reshape(rgb.shape[:2])
    return sum(cv2.connectedComponents((nearest == k).view(np.uint8))[0] - 1 for k in range(count))


def _fourier_ratio(rgb: Pixels) -> float:
    """The amplitudes above six cycles a frame, over those below."""
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY).astype(np.float32)
    amplitudes = np.abs(np.fft.fft2(grey - grey.mean()))
    down, across = (np.fft.fftfreq(side, 1 / side) for side in grey.shape)
    low = np.hypot(down[:, None], across) <= _LOW_CYCLES
    return float((1 + amplitudes[~low].sum()) / (1 + amplitudes[low].sum()))


FEATURES: dict[str, Callable[[Pixels], float]] = {
    "kmeans": _colour_regions,
    "srm": count_merged_regions,
    "fourier": _fourier_ratio,
    # The number of superpixels is set beforehand, so like ones are merged and then counted.
    "slic": lambda rgb: count_merged_regions(flatten_superpixels(rgb)),
}


def chosen_features(names: Sequence[str]) -> tuple[str, ...]:
    """`none` asks for the ranking alone. Raises InputError."""
    for name in names:
        if name not in (*FEATURES, "none"):
            raise InputError(f"--features: {unknown('feature', name, [*FEATURES, 'none'])}")
    return tuple(name for name in FEATURES if name in names)


def measure_features(frame: Frame, names: Iterable[str]) -> Pixels:
    """Their logarithms."""
    zoom = min(1, np.sqrt(_MOST_PIXELS / np.prod(frame.size)))
    small = cv2.resize(frame.rgb8(), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    smooth = cv2.GaussianBlur(cv2.convertScaleAbs(level_light(small), alpha=1.5), (3, 3), 0)
    return np.log([FEATURES[name](smooth) for name in names])


def ranking(columns: Mapping[str, Floats], groups: Sequence[str]) -> list[Values]:
    """The best first. There are no scores without two groups, and several photos in one."""
    if not 1 < len(set(groups)) < len(groups):
        return [{"feature": name, "icc": None} for name in columns]
    scores = {name: intraclass_correlation(values, groups) for name, values in columns.items()}
    ranked = sorted(scores, key=lambda name: -scores[name])
    return [{"feature": name, "icc": round(scores[name], 4)} for name in ranked]


def intraclass_correlation(values: Floats, groups: Sequence[str]) -> float:
    """ICC(1): the share of the variance that lies between groups, which may differ in size."""
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    means = np.bincount(group, values) / sizes
    between = sizes @ (means - values.mean()) ** 2 / (len(sizes) - 1)
    within = ((values - means[group]) ** 2).sum() / (len(values) - len(sizes))
    typical = (len(values) - sizes @ sizes / len(values)) / (len(sizes) - 1)
    return float((between - within) / max(between + (typical - 1) * within, 1e-12))
