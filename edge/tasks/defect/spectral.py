"""Method `spectral`: foreign matter is what a PCA of the normal material's pixels cannot explain.

It looks at each pixel's shades alone, so it needs no network and pays no heed to texture.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from edge.errors import InputError
from edge.inference.arrays import Array
from edge.inference.model import Model
from edge.inference.parallel import on_all_cores
from edge.optics.frame import Frame, Frames, first_frame
from edge.tasks.defect.bands import checked, read_bands, read_outline
from edge.tasks.defect.labels import OK, UNKNOWN, even_folds, read_lessons
from edge.tasks.defect.scoring import score
from edge.tasks.defect.verdict import box, find_spots, verdict
from edge.tasks.parts import pack, unpack
from edge.tasks.protocol import FitOptions, Measure, Measurement
from edge.tasks.sample import Sample
from edge.tasks.unpacking import unpacking

NEEDS_MODEL = True
USES_FLAGS = ()

_MOST_SIDE = 800
_PIXELS_A_PHOTO = 1000
# No component is steadier than a camera's rounding, in shares of its range.
_LEAST_DEVIATION = 0.5 / 255
# In deviations: nothing nearer is foreign, and nothing further from a taught material is of it.
_LEAST_LIMIT = 4
_MATERIAL_LIMIT = 4


@dataclass(frozen=True, eq=False)
class Materials:
    """A PCA each: the normal material first, then every kind that had masks."""

    kinds: Array
    centres: Array
    # The components, each divided by its deviation.
    axes: Array
    # How far from normal a pixel is foreign.
    limit: Array

    def measure(self, frames: Frames, names: Sequence[str]) -> Measurement:
        spectra = _spectra(frames)
        distances = _distances(spectra, self.centres[0], self.axes[0])
        heat = _heat(distances, self.limit)
        boxes = [
            box(spot, self._name(spectra[spot.cells], names), first_frame(frames))
            for spot in find_spots(heat, edge=0.4, least_peak=0.5)
        ]
        peak = float(heat.max())
        return verdict(boxes[0]["label"] if boxes else OK, max(peak, 1 - peak), peak, boxes, heat)

    def _name(self, spectra: Array, names: Sequence[str]) -> str:
        shade = np.median(spectra, axis=0)
        away = np.linalg.norm(np.einsum("mc,mcd->md", shade - self.centres, self.axes), axis=1)[1:]
        if away.min(initial=np.inf) > _MATERIAL_LIMIT:
            return UNKNOWN
        return names[self.kinds[1 + away.argmin()]]


def fit(samples: Sequence[Sample], fit_options: FitOptions) -> Model:
    names, labels = read_lessons(samples)
    kinds, rows = np.array(labels), np.arange(len(samples))
    if names[0] != OK:
        raise InputError(f"spectral learns the normal material; add samples labelled {OK}")
    reading = fit_options.progress(rows.tolist(), "Reading photos")
    pixels = list(on_all_cores(lambda row: _some_pixels(samples[row], kinds[row] == 0), reading))

    def materials(chosen: Array) -> Materials:
        taught = [row for row in chosen if len(pixels[row])]
        found = np.unique(kinds[taught])
        fits = [_pca(np.vstack([pixels[r] for r in taught if kinds[r] == kind])) for kind in found]
        sound = (samples[row] for row in taught if kinds[row] == 0)
        peaks = list(
            on_all_cores(lambda s: _distances(_spectra(read_bands(s)), *fits[0]).max(), sound)
        )
        centres, axes = map(np.array, zip(*fits, strict=True))
        limit = max(1.15 * np.percentile(peaks, 95), _LEAST_LIMIT)
        return Materials(found, centres, axes, np.asarray(limit, np.float32))

    tried, found = [], []
    for fold in even_folds(samples, labels, most=3):
        if (kinds[~fold] == 0).any():
            others = materials(rows[~fold])
            tried += [samples[row] for row in rows[fold]]
            found += [others.measure(read_bands(samples[row]), names) for row in rows[fold]]
    return Model(
        task="defect",
        method="spectral",
        bands=samples[0].bands,
        labels=names,
        accuracy=score(tried, found) if tried else {},
        arrays=pack(materials(rows), "materials."),
    )


def load(model: Model | None, options: Any) -> Measure:
    with unpacking("defect", model) as given:
        materials = unpack(Materials, given.arrays, "materials.")
    return checked(lambda frames: materials.measure(frames, given.labels), given.bands)


def _heat(distances: Array, limit: Array) -> Array:
    """From 0 to 1, and one half at the limit."""
    ratios = np.square(np.square(distances / limit))
    return ratios / (1 + ratios)


def _spectra(frames: Frames) -> Array:
    """Rows, columns, and three shades a band, so that grey and colour files can be mixed."""
    size = np.array(first_frame(frames).size)
    size = np.ceil(size * min(1, _MOST_SIDE / size.max())).astype(int).tolist()
    return np.dstack([_shades(frame, size) for frame in frames.values()])


def _shades(frame: Frame, size: list[int]) -> Array:
    small: Array = cv2.medianBlur(cv2.resize(frame.pixels, size, interpolation=cv2.INTER_AREA), 3)
    shades = small / np.float32(np.iinfo(small.dtype).max)
    return shades if shades.ndim == 3 else cv2.cvtColor(shades, cv2.COLOR_GRAY2RGB)


def _some_pixels(sample: Sample, sound: bool) -> Array:
    """Of the normal material, or from under a defect's mask."""
    frames = read_bands(sample)
    spectra = _spectra(frames)
    if sound:
        chosen = np.ones(spectra.shape[:2], bool)
    elif (outline := read_outline(sample, frames)) is None:
        chosen = np.zeros(spectra.shape[:2], bool)
    else:
        chosen = cv2.resize(outline.astype(np.uint8), spectra.shape[1::-1]) > 0
    places = np.flatnonzero(chosen)
    picks = np.linspace(0, len(places) - 1, min(len(places), _PIXELS_A_PHOTO)).astype(int)
    return spectra.reshape(chosen.size, -1)[places[picks]]


def _pca(pixels: Array) -> tuple[Array, Array]:
    variances, components = np.linalg.eigh(np.cov(pixels.T, bias=True))
    axes = components / np.sqrt(variances + _LEAST_DEVIATION**2)
    return pixels.mean(axis=0), axes.astype(np.float32)


def _distances(spectra: Array, centre: Array, axes: Array) -> Array:
    """Hotelling's T over all components: the weakest ones are what the material never does."""
    scores = (spectra.reshape(-1, len(centre)) - centre) @ axes
    return np.sqrt(np.einsum("pc,pc->p", scores, scores)).reshape(spectra.shape[:2])
