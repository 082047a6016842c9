"""Method `watershed`: regions of the smoothed gradient, and a fitted line a percentile.

After P. Immonen, "Quality assurance of refuse derived fuel with machine vision" (2015).
"""

from collections.abc import Sequence

import numpy as np

from edge.inference.model import Model
from edge.inference.parallel import on_all_cores
from edge.tasks.protocol import FitOptions, Measure
from edge.tasks.sample import Sample
from edge.tasks.size.curve import Curve
from edge.tasks.size.flooding import flood_by_depth
from edge.tasks.size.gauge import Gauge, only_frame
from edge.tasks.size.options import SizeOptions
from edge.tasks.size.particles import Particles
from edge.tasks.size.regions import particles_of
from edge.tasks.size.relief import Relief, make_relief
from edge.tasks.size.teaching import Teacher
from edge.tasks.unpacking import unpacking

NEEDS_MODEL = False
USES_FLAGS = ("features",)

# How deep a minimum must be to count as a particle; a fit chooses among _DEPTHS.
DEFAULT_DEPTH = 19
_DEPTHS = (19, 13, 9, 6, 4)

# A step of a tenth of the highlight. Sensor noise stays below it.
_FAINTEST_EDGE = 24
# Sand passes this as its grains shrink below the width of the Gaussian window.
_MOST_LOST_DETAIL = 0.6
_FLOOR_PX = 7.0
_FEWEST_PARTICLES = 20
_LEAST_COVER = 0.5
# Its regions do not grow in step with the particles, so its lines hold only where fitted.
_REACH = 1.1


def fit(samples: Sequence[Sample], fit_options: FitOptions) -> Model:
    teacher = Teacher(samples, fit_options)

    def outline(sample: Sample) -> list[Curve | None]:
        relief = make_relief(only_frame(sample.read_frames()))
        return [teacher.curve(_outline(relief, depth)) for depth in _DEPTHS]

    rows = on_all_cores(outline, fit_options.progress(samples, "Outlining particles"))
    curves = dict(zip(_DEPTHS, zip(*rows, strict=True), strict=True))
    return teacher.model("watershed", "depth", curves)


def load(model: Model | None, options: SizeOptions) -> Measure:
    depth = DEFAULT_DEPTH
    if model:
        with unpacking("size", model):
            depth = model.parameters["depth"]
    return Gauge(lambda frame: _outline(make_relief(frame), depth), model, options, _REACH).measure


def _outline(relief: Relief, depth: int) -> Particles:
    labels, areas = flood_by_depth(relief.heights, depth)
    # A region that reaches right across the frame is background, or too large to size.
    areas[np.intersect1d(labels[0], labels[-1])] = 0
    areas[np.intersect1d(labels[:, 0], labels[:, -1])] = 0
    if relief.heights.max() < _FAINTEST_EDGE:
        areas[:] = 0
    count, doubt = np.count_nonzero(areas), None
    if count and relief.lost_detail > _MOST_LOST_DETAIL:
        doubt = "too_fine"
    elif count and (count < _FEWEST_PARTICLES or areas.sum() < _LEAST_COVER * labels.size):
        doubt = "few_particles"
    return particles_of(labels, areas > 0, _FLOOR_PX, doubt=doubt)
