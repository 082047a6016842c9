"""Method `shapes`: a learned enhancement, cut at every level, and a learned score of the blobs.

After D. P. Mukherjee and others, "Ore image segmentation by learning image and shape features"
(Pattern Recognition Letters 30, 2009).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from edge.inference.model import Model
from edge.optics.frame import Frame, Pixels
from edge.tasks.chances import sigmoid
from edge.tasks.folds import grouped_folds
from edge.tasks.protocol import FitOptions, Measure
from edge.tasks.sample import Sample
from edge.tasks.size.blobs import Blobs, cut_blobs, pixel_traits
from edge.tasks.size.curve import Curve, curve_of_areas, particle_areas
from edge.tasks.size.gauge import Gauge, only_frame
from edge.tasks.size.judge import Judge, mask_like
from edge.tasks.size.options import SizeOptions
from edge.tasks.size.particles import Floats, Particles
from edge.tasks.size.regions import particles_of
from edge.tasks.size.teaching import Teacher, with_arrays
from edge.tasks.unpacking import unpacking

NEEDS_MODEL = True
USES_FLAGS = ("features",)

# Photos are shrunk until the masks' median particle is this wide.
_WORKING_PX = 28
_PIXELS_A_FIT = 40_000
# How likely a blob must be to count; a fit chooses among these.
_BARS = 0.1, 0.04, 0.2
_FLOOR_PX = 5.0
_REACH = 1.1


def fit(samples: Sequence[Sample], fit_options: FitOptions) -> Model:
    teacher = Teacher(samples, fit_options)
    if not teacher.has_masks:
        raise samples[0].error("method shapes learns from masks alone; give masks, or use edges")
    masks = [sample.read_mask() for sample in samples if sample.read_mask]
    areas = np.concatenate([particle_areas(mask) for mask in masks])
    step = max(1.0, float(curve_of_areas(areas, "area")[50]) / _WORKING_PX)
    photos = [_shrunk(only_frame(sample.read_frames()), step) for sample in samples]
    masks = list(map(mask_like, masks, photos))

    # Each photo is outlined by a model that never saw its group.
    whole = _Cutter.fit(photos, masks)
    curves: dict[float, list[Curve | None]] = {bar: [None] * len(samples) for bar in _BARS}
    folds = grouped_folds(samples, 3)
    for left_out in fit_options.progress(folds or [np.ones(len(samples), bool)], "Learning shapes"):
        kept = np.flatnonzero(~left_out)
        cutter = (
            _Cutter.fit([photos[i] for i in kept], [masks[i] for i in kept]) if folds else whole
        )
        for row in np.flatnonzero(left_out):
            blobs = _cut(cutter.pixels, photos[row])
            for bar in _BARS:
                curves[bar][row] = teacher.curve(cutter.particles(blobs, bar, step))
    arrays = whole.pixels.arrays("pixels") | whole.shapes.arrays("shapes")
    return with_arrays(teacher.model("shapes", "bar", curves), arrays | {"step": np.array([step])})


def load(model: Model | None, options: SizeOptions) -> Measure:
    with unpacking("size", model) as model:
        cutter = _Cutter(*(Judge.from_arrays(model.arrays, name) for name in ("pixels", "shapes")))
        bar, step = model.parameters["bar"], float(model.arrays["step"][0])

    def outline(frame: Frame) -> Particles:
        return cutter.particles(_cut(cutter.pixels, _shrunk(frame, step)), bar, step)

    return Gauge(outline, model, options, _REACH).measure


@dataclass(frozen=True)
class _Cutter:
    # A logistic regression of whether a pixel is inside a particle.
    pixels: Judge
    shapes: Judge

    @classmethod
    def fit(cls, photos: Sequence[Pixels], masks: Sequence[Pixels]) -> "_Cutter":
        rng = np.random.default_rng(0)
        traits, inside = [], []
        for photo, mask in zip(photos, masks, strict=True):
            some = rng.integers(mask.size, size=_PIXELS_A_FIT // len(photos) + 1)
            numbers = mask.astype(np.float32)
            rim = cv2.morphologyEx(numbers, cv2.MORPH_GRADIENT, np.ones((3, 3))) > 0
            traits.append(np.vstack(list(pixel_traits(photo)))[some])
            inside.append(((mask > 0) & ~rim).ravel()[some])
        pixels = _regress(traits, inside, units=0)
        found = [_cut(pixels, photo) for photo in photos]
        right = [blobs.rightness(mask) for blobs, mask in zip(found, masks, strict=True)]
        traits = [blobs.traits for blobs in found]
        # One large blob that is wrong spoils a curve, so blobs weigh by their area.
        areas = np.exp(np.vstack(traits)[:, 0])
        return cls(pixels, _regress(traits, right, units=6, weights=areas**0.75))

    def particles(self, blobs: Blobs, bar: float, step: float) -> Particles:
        labels = blobs.paint(sigmoid(self.shapes.logits(blobs.traits)) - bar)
        kept = np.bincount(labels.ravel()) > 0
        kept[0] = False
        return particles_of(labels, kept, _FLOOR_PX * step, step)


def _regress(
    traits: Sequence[Floats], right: Sequence[Pixels], units: int, weights: Floats | None = None
) -> Judge:
    wanted = np.concatenate(right).astype(np.float32)
    weights = np.ones(len(wanted)) if weights is None else weights
    return Judge.fit(np.vstack(traits), wanted, weights, units=units, decay=1, rounds=60)


def _cut(pixels: Judge, photo: Pixels) -> Blobs:
    lots = [sigmoid(pixels.logits(traits)) for traits in pixel_traits(photo)]
    enhanced = np.concatenate(lots).reshape(photo.shape[:2])
    return cut_blobs(cv2.convertScaleAbs(enhanced, alpha=255))


def _shrunk(frame: Frame, step: float) -> Pixels:
    size = [max(round(side / step), 1) for side in frame.size]
    return cv2.resize(frame.rgb8(), size, interpolation=cv2.INTER_AREA)
