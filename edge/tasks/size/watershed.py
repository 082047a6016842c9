"""Method `watershed`: regions of the smoothed gradient, and a fitted line a percentile.

After P. Immonen, "Quality assurance of refuse derived fuel with machine vision" (2015).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge.errors import InputError
from edge.inference.model import Model
from edge.optics.frame import Frame, Frames
from edge.tasks.protocol import FitOptions, Measure, Measurement
from edge.tasks.sample import Sample
from edge.tasks.size.calibration import Calibration, needs_scale
from edge.tasks.size.curve import Curve, change_basis, curve_values
from edge.tasks.size.flooding import flood_by_depth
from edge.tasks.size.options import Basis, SizeOptions
from edge.tasks.size.particles import Particles
from edge.tasks.size.reference import read_references
from edge.tasks.size.relief import Relief, make_relief
from edge.tasks.size.selection import choose_calibration

NEEDS_MODEL = False
USES_FLAGS = ()

# How deep a minimum must be to count as a particle; a fit chooses among _DEPTHS.
DEFAULT_DEPTH = 19
_DEPTHS = (4, 6, 9, 13, 19)

_DARK_LEVEL = 16
_GLARE_LEVEL = 250
# A step of a tenth of the highlight. Sensor noise stays below it.
_FAINTEST_EDGE = 24
# Sand passes this as its grains shrink below the width of the Gaussian window.
_MOST_LOST_DETAIL = 0.6
_FEWEST_PARTICLES = 20
_LEAST_COVER = 0.5


def fit(samples: Sequence[Sample], fit_options: FitOptions) -> Model:
    basis: Basis = fit_options.options.basis or "area"
    references = read_references(samples, basis)
    curves: dict[int, list[Curve]] = {depth: [] for depth in _DEPTHS}
    views = set()
    for sample in fit_options.progress(samples, "Outlining particles"):
        frame = _only_frame(sample.read_frames())
        views.add((*frame.size, frame.mm_per_px))
        relief = make_relief(frame)
        outlined = [_outline(relief, depth) for depth in _DEPTHS]
        if reason := _blindness(relief, outlined[0]):
            raise sample.error(f"{sample.file} shows no particles ({reason}); leave it out")
        for depth, particles in zip(_DEPTHS, outlined, strict=True):
            if particles.count:
                curves[depth].append(particles.curve(basis))
    usable = {depth: found for depth, found in curves.items() if len(found) == len(samples)}
    depth, calibration, accuracy = choose_calibration(samples, references, usable)
    return Model(
        task="size",
        method="watershed",
        bands=samples[0].bands,
        parameters={
            "basis": basis,
            "unit": references[0].unit,
            "depth": depth,
            "views": sorted(map(list, views), key=str),
        },
        accuracy=accuracy,
        arrays={"lines": calibration.lines},
    )


def load(model: Model | None, options: SizeOptions) -> Measure:
    if model is None:
        return _Gauge(options, options.basis or "area").measure
    try:
        return _Gauge(
            options,
            basis=model.parameters["basis"],
            depth=model.parameters["depth"],
            calibration=Calibration(model.arrays["lines"]),
            gives_mm=not needs_scale(model),
            views=model.parameters["views"],
        ).measure
    except KeyError as missing:
        raise InputError(f"the size model lacks {missing}; train it again") from None


@dataclass(frozen=True)
class _Gauge:
    options: SizeOptions
    # The basis that the calibration was fitted on.
    basis: Basis
    depth: int = DEFAULT_DEPTH
    calibration: Calibration | None = None
    gives_mm: bool = False
    # Width, height and scale of the photos that it was fitted on.
    views: Sequence[tuple[int, int, float | None]] = ()

    def measure(self, frames: Frames) -> Measurement:
        frame = _only_frame(frames)
        scale = 1.0 if self.gives_mm else frame.mm_per_px
        if scale is None:
            raise InputError("sizes need a scale; give --mm-per-px, or the station's mm_per_px")
        relief = make_relief(frame)
        particles = _outline(relief, self.depth)
        if reason := _blindness(relief, particles):
            return Measurement("invalid", reason=reason)
        seen = particles.curve(self.basis)
        curve = self.calibration.apply(seen) if self.calibration else seen
        basis = self.options.basis or self.basis
        values = {
            **curve_values(change_basis(curve, self.basis, basis) * scale, self.options.sieves_mm),
            "basis": basis,
            "particles": particles.count,
            "calibrated": self.calibration is not None,
        }
        doubt = self._doubt(frame, relief, particles, seen)
        return Measurement("uncertain" if doubt else "ok", values, doubt, particles)

    def _doubt(self, frame: Frame, relief: Relief, particles: Particles, seen: Curve) -> str | None:
        if relief.lost_detail > _MOST_LOST_DETAIL:
            return "too_fine"
        if particles.count < _FEWEST_PARTICLES or particles.cover < _LEAST_COVER:
            return "few_particles"
        if self.calibration is None:
            return None
        if not any(self._same_view(frame, *view) for view in self.views):
            return "other_view"
        return None if self.calibration.covers(seen) else "out_of_range"

    def _same_view(self, frame: Frame, width: int, height: int, scale: float | None) -> bool:
        # Lines fitted to sieve results have the scale of their photos built in.
        if self.gives_mm and scale and frame.mm_per_px and abs(frame.mm_per_px / scale - 1) > 0.02:
            return False
        return sorted(frame.size) == sorted((width, height))


def _only_frame(frames: Frames) -> Frame:
    if len(frames) != 1:
        raise InputError(
            f"size measures one photo at a time, not {', '.join(frames)}; give one band"
        )
    return next(iter(frames.values()))


def _outline(relief: Relief, depth: int) -> Particles:
    labels, areas = flood_by_depth(relief.heights, depth)
    # A region that reaches right across the frame is background, or too large to size.
    areas[np.intersect1d(labels[0], labels[-1])] = 0
    areas[np.intersect1d(labels[:, 0], labels[:, -1])] = 0
    return Particles(labels, areas)


def _blindness(relief: Relief, particles: Particles) -> str | None:
    if relief.highlight < _DARK_LEVEL:
        return "dark"
    if particles.count and relief.heights.max() >= _FAINTEST_EDGE:
        return None
    return "overexposed" if relief.highlight > _GLARE_LEVEL else "blocked"
