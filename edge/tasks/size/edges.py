"""Method `edges`: a network marks the particles at several scales, and a judge merges them."""

from collections.abc import Sequence

import numpy as np

from edge.inference.model import Model
from edge.inference.parallel import on_all_cores
from edge.optics.frame import Frame
from edge.tasks.folds import grouped_folds
from edge.tasks.protocol import FitOptions, Measure
from edge.tasks.sample import Sample
from edge.tasks.size.curve import Curve
from edge.tasks.size.gauge import Gauge, only_frame
from edge.tasks.size.options import SizeOptions
from edge.tasks.size.particles import Particles
from edge.tasks.size.site import Example, Site
from edge.tasks.size.survey import survey
from edge.tasks.size.teaching import Teacher, with_arrays
from edge.tasks.unpacking import unpacking

NEEDS_MODEL = False
USES_FLAGS = ("features",)

# Outlines grow nearly in step with the particles, so a calibration holds beyond its samples.
_REACH = 1.5


def fit(samples: Sequence[Sample], fit_options: FitOptions) -> Model:
    teacher = Teacher(samples, fit_options)

    def outline(sample: Sample) -> tuple[Curve | None, Example | None]:
        found = survey(only_frame(sample.read_frames()))
        read_mask = sample.read_mask if teacher.has_masks else None
        return teacher.curve(found.particles()), read_mask and Example.of(found, read_mask())

    outlined = list(on_all_cores(outline, fit_options.progress(samples, "Outlining particles")))
    plain = [curve for curve, _ in outlined]
    examples = [example for _, example in outlined if example]
    if not examples or not any(curve is not None for curve in plain):
        return teacher.model("edges", "adapted", {False: plain})
    # Each photo is outlined by a judge that never saw its group.
    adapted = list(plain)
    belts: list[float | None] = [0.0] * len(samples)
    for left_out in fit_options.progress(grouped_folds(samples, 4), "Learning from the masks"):
        site = Site.fit([examples[row] for row in np.flatnonzero(~left_out)])
        for row in np.flatnonzero(left_out):
            particles = site.particles(examples[row].survey)
            adapted[row], belts[row] = teacher.curve(particles), particles.belt
    model = teacher.model("edges", "adapted", {False: plain, True: adapted}, {True: belts})
    return with_arrays(model, Site.fit(examples).arrays()) if model.parameters["adapted"] else model


def load(model: Model | None, options: SizeOptions) -> Measure:
    site = None
    if model:
        with unpacking("size", model):
            site = Site.from_arrays(model.arrays) if model.parameters["adapted"] else None

    def outline(frame: Frame) -> Particles:
        return site.particles(survey(frame)) if site else survey(frame).particles()

    return Gauge(outline, model, options, _REACH).measure
