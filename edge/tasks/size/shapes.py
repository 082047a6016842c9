"""Method `shapes`: a learned enhancement, cut at every level, and a learned score of the blobs.

After D. P. Mukherjee and others, "Ore image segmentation by learning image and shape features"
(Pattern Recognition Letters 30, 2009).
"""

from collections.abc import Sequence
from itertools import compress, product

import cv2
import numpy as np

from edge.inference.model import Model
from edge.inference.parallel import on_all_cores
from edge.optics.frame import Frame, Pixels
from edge.tasks.chances import sigmoid
from edge.tasks.folds import grouped_folds
from edge.tasks.protocol import FitOptions, Measure
from edge.tasks.sample import Sample
from edge.tasks.size.blobs import Blobs, cut_blobs
from edge.tasks.size.curve import Curve, curve_of_areas, particle_areas
from edge.tasks.size.enhancement import enhance, fit_enhancement, sample_pixels
from edge.tasks.size.gauge import Gauge, only_frame
from edge.tasks.size.judge import Judge, mask_like
from edge.tasks.size.options import SizeOptions
from edge.tasks.size.particles import Floats, Labels, Particles
from edge.tasks.size.regions import particles_of
from edge.tasks.size.regression import regress
from edge.tasks.size.teaching import Teacher, shows_no_particles, with_arrays
from edge.tasks.unpacking import unpacking

NEEDS_MODEL = True
USES_FLAGS = ("features",)

# Photos are shrunk until the masks' median particle is this wide.
_WORKING_PX = 28
_PIXELS_A_FIT = 40_000
_FOLDS = 3
_UNITS, _DECAY = 96, 0.1
# How likely a blob must be to count; a fit chooses among these.
_BARS = 0.1, 0.04, 0.2
_FLOOR_PX = 5.0
_REACH = 1.1


def fit(samples: Sequence[Sample], fit_options: FitOptions) -> Model:
    teacher = Teacher(samples, fit_options)
    if not teacher.has_masks:
        raise samples[0].error("method shapes learns from masks alone; give masks, or use edges")
    step = _step_for(samples)

    def read(sample: Sample) -> tuple[Pixels, Labels]:
        assert sample.read_mask
        photo = _shrunk(only_frame(sample.read_frames()), step)
        return photo, mask_like(sample.read_mask(), photo)

    photos, masks = zip(*on_all_cores(read, samples), strict=True)
    count = _PIXELS_A_FIT // len(samples) + 1
    pixels = [sample_pixels(photos[row], masks[row], count, row) for row in range(len(samples))]
    # Each photo is cut, and its blobs are scored, by fits that never saw its group.
    everything = np.ones(len(samples), bool)
    splits = [(~out, out) for out in grouped_folds(samples, _FOLDS)] or [(everything, everything)]
    lessons = {}
    for kept, left_out in fit_options.progress(splits, "Cutting blobs"):
        enhancement = fit_enhancement(list(compress(pixels, kept)))
        for row in np.flatnonzero(left_out).tolist():
            blobs = cut_blobs(enhance(enhancement, photos[row]))
            if not blobs.contours:
                raise shows_no_particles(samples[row])
            lessons[row] = blobs, blobs.rightness(masks[row])
    curves: dict[float, list[Curve | None]] = {bar: [None] * len(samples) for bar in _BARS}
    for kept, left_out in fit_options.progress(splits, "Learning shapes"):
        score = _fit_score([lessons[row] for row in np.flatnonzero(kept).tolist()])
        for row, bar in product(np.flatnonzero(left_out).tolist(), _BARS):
            curves[bar][row] = teacher.curve(_particles(lessons[row][0], score, bar, step))
    arrays = {
        **fit_enhancement(pixels).arrays("pixels"),
        **_fit_score(list(lessons.values())).arrays("shapes"),
        "step": np.array([step]),
    }
    return with_arrays(teacher.model("shapes", "bar", curves), arrays)


def load(model: Model | None, options: SizeOptions) -> Measure:
    with unpacking("size", model) as model:
        enhancement, score = (Judge.from_arrays(model.arrays, n) for n in ("pixels", "shapes"))
        bar, step = model.parameters["bar"], float(model.arrays["step"][0])

    def outline(frame: Frame) -> Particles:
        return _particles(cut_blobs(enhance(enhancement, _shrunk(frame, step))), score, bar, step)

    return Gauge(outline, model, options, _REACH).measure


def _step_for(samples: Sequence[Sample]) -> float:
    areas = np.concatenate([particle_areas(s.read_mask()) for s in samples if s.read_mask])
    return max(1.0, float(curve_of_areas(areas, "area")[50]) / _WORKING_PX)


def _fit_score(lessons: Sequence[tuple[Blobs, Floats]]) -> Judge:
    """From blobs, and how right each is."""
    traits = np.vstack([blobs.traits for blobs, _ in lessons])
    right = np.concatenate([right for _, right in lessons])
    # One large blob that is wrong spoils a curve, so blobs weigh by their area.
    weights = np.exp(traits[:, 0]) ** 0.75
    return regress(traits, right, weights, units=_UNITS, decay=_DECAY)


def _particles(blobs: Blobs, score: Judge, bar: float, step: float) -> Particles:
    labels = blobs.paint(sigmoid(score.logits(blobs.traits)) - bar)
    kept = np.bincount(labels.ravel()) > 0
    kept[0] = False
    return particles_of(labels, kept, _FLOOR_PX * step, step)


def _shrunk(frame: Frame, step: float) -> Pixels:
    size = [max(round(side / step), 1) for side in frame.size]
    return cv2.resize(frame.rgb8(), size, interpolation=cv2.INTER_AREA)
