"""From the particles that any method outlined to a reading."""

from collections.abc import Callable

import cv2
import numpy as np

from edge.errors import InputError
from edge.formats.records import Values
from edge.inference.model import Model
from edge.optics.frame import Frame, Frames, first_frame, to_8_bits
from edge.tasks.parts import unpack
from edge.tasks.protocol import Measurement
from edge.tasks.size.bare_belt import doubt_of_empty, is_empty
from edge.tasks.size.calibration import Calibration, Seen, needs_scale
from edge.tasks.size.curve import (
    PERCENTS,
    REPORTED,
    Curve,
    change_basis,
    curve_values,
    rosin_rammler,
    rounded,
)
from edge.tasks.size.options import Basis, SizeOptions
from edge.tasks.size.particles import Particles, Sizing
from edge.tasks.unpacking import unpacking

_DARK_LEVEL = 16
_GLARE_LEVEL = 250
# A frame shows no whole particles if it is narrower than this, or than its d50.
_NARROWEST_PX = 16
_NORMAL_95 = 1.96
# Photos of one sample scatter by about this factor.
_SCATTER = 1.1
# Grains under this many times the smallest size resolved do not shrink in step with their outlines.
_WELL_RESOLVED = 3
_SIZES = (
    *(f"d{percent}_mm" for percent in REPORTED),
    *("passing_pct", "d50_low_mm", "d50_high_mm", "top_size_mm", "rr_size_mm", "rr_uniformity"),
)


def only_frame(frames: Frames) -> Frame:
    if len(frames) != 1:
        raise InputError(
            f"size measures one photo at a time, not {', '.join(frames)}; give one band"
        )
    return first_frame(frames)


class Gauge:
    """`reach` is how far beyond the fitted sizes, as a factor, the method stays true."""

    def __init__(
        self,
        outline: Callable[[Frame], Particles],
        model: Model | None,
        options: SizeOptions,
        reach: float,
    ) -> None:
        self._outline, self._model, self._reach = outline, model, reach
        self._sieves_mm = options.sieves_mm
        self._fitted_basis: Basis = options.basis or "area"
        self._calibration, self._features, self._whole, self._error = None, [], True, 0.0
        self._by_belt = bool(model and model.parameters.get("by_belt"))
        if model:
            if "sieves_mm" not in options.model_fields_set:
                self._sieves_mm = tuple({*self._sieves_mm, *model.parameters.get("sieves_mm", ())})
            with unpacking("size", model):
                self._fitted_basis = model.parameters["basis"]
                self._calibration = unpack(Calibration, model.arrays)
            self._features = model.parameters.get("features", [])
            self._whole = model.parameters.get("whole", False)
            # The standard deviation of a normal error with this mean size.
            self._error = np.sqrt(np.pi / 2) * model.accuracy.get("d50_error_pct", 0) / 100
        self._basis = options.basis or self._fitted_basis

    def measure(self, frames: Frames) -> Measurement:
        frame = only_frame(frames)
        scale = frame.mm_per_px if needs_scale(self._model) else 1.0
        if scale is None:
            raise InputError("sizes need a scale; give --mm-per-px, or the station's mm_per_px")
        highlight = _highlight(frame)
        if highlight < _DARK_LEVEL:
            return Measurement("invalid", reason="dark")
        particles = self._outline(frame)
        empty = is_empty(frame, particles)
        if empty and highlight > _GLARE_LEVEL:
            return Measurement("invalid", reason="overexposed")
        curve_mm, sizes, mm_per_px = None, dict.fromkeys(_SIZES), frame.mm_per_px
        if empty:
            doubt = doubt_of_empty(frame, particles, self._model is not None)
        else:
            seen = particles.curve(self._fitted_basis, self._whole)
            fitted = self._calibrated(seen, frame, particles.belt) * scale
            curve_mm = change_basis(fitted, self._fitted_basis, self._basis)
            top_px = particles.diameters()[particles.chosen].max()
            top_mm = max(top_px * fitted[95] / seen[95], curve_mm[95])
            sizes = {**self._sizes(curve_mm, particles), "top_size_mm": rounded(top_mm)}
            mm_per_px = mm_per_px or float(fitted[50] / seen[50])
            doubt = self._doubt(particles, seen)
        if _is_narrow(frame, particles):
            doubt = "too_narrow"
        values = {
            **sizes,
            "basis": self._basis,
            "particles": 0 if empty else particles.count,
            "calibrated": self._calibration is not None,
            "bare_belt": empty and not doubt,
            "fines_pct": _percent(particles.fines),
            "belt_pct": _percent(particles.belt),
            "resolved_mm": mm_per_px and rounded(particles.floor_px * mm_per_px),
        }
        width, height = frame.size
        field_mm = (width * mm_per_px, height * mm_per_px) if mm_per_px else None
        gauge = (
            f"{self._outline.__module__} {self._model and self._model.name} {self._basis} {scale}"
        )
        detail = Sizing(particles, curve_mm, field_mm, gauge, self._sieves_mm)
        return Measurement("uncertain" if doubt else "ok", values, doubt, detail)

    def _calibrated(self, curve: Curve, frame: Frame, belt: float | None) -> Curve:
        if self._calibration is None:
            return curve
        inputs = np.array([belt] if self._by_belt else [], float)
        if self._features:
            from edge.tasks.size.features import measure_features

            inputs = np.append(measure_features(frame, self._features), inputs)
        return self._calibration.apply(Seen(curve, inputs))

    def _sizes(self, curve_mm: Curve, particles: Particles) -> Values:
        # Woodruff's interval, widened by the calibration's error.
        points = 50 * _NORMAL_95 / np.sqrt(particles.worth(self._basis))
        ends = np.interp([50 - points, 50 + points], PERCENTS, curve_mm)
        below, above = np.hypot(np.log(ends / curve_mm[50]), _NORMAL_95 * self._error)
        size, uniformity = rosin_rammler(curve_mm)
        return {
            **curve_values(curve_mm, self._sieves_mm),
            "d50_low_mm": rounded(curve_mm[50] * np.exp(-below)),
            "d50_high_mm": rounded(curve_mm[50] * np.exp(above)),
            "rr_size_mm": rounded(size),
            "rr_uniformity": round(uniformity, 2),
        }

    def _doubt(self, particles: Particles, seen: Curve) -> str | None:
        if self._calibration is None:
            return particles.doubt
        if self._calibration.covers(seen, _SCATTER):
            # The fit has shown how grains as fine as these are to be read.
            return None if particles.doubt == "too_fine" else particles.doubt
        reach = self._reach if seen[50] > _WELL_RESOLVED * particles.floor_px else _SCATTER
        if particles.doubt or self._calibration.covers(seen, reach):
            return particles.doubt
        rest = particles.curve_without_lumps(self._fitted_basis, self._whole)
        return None if rest is None or self._calibration.covers(rest, reach) else "out_of_range"


def _is_narrow(frame: Frame, particles: Particles) -> bool:
    across = min(frame.size)
    rest = particles.curve_without_lumps("area", whole=True)
    return across < _NARROWEST_PX or (rest is not None and across < rest[50])


def _highlight(frame: Frame) -> float:
    """The grey level, of 255, of the frame's brightest patch. One hot pixel is none."""
    sparse = Frame(to_8_bits(frame.pixels[::4].take(range(0, frame.size[0], 4), axis=1))).grey()
    return float(cv2.blur(sparse, (3, 3)).max())


def _percent(share: float | None) -> float | None:
    return None if share is None else round(100 * share, 1)
