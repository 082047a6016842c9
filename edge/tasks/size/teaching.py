"""Fits a size model, whatever method outlines the particles."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from edge.errors import InputError
from edge.inference.model import Model
from edge.tasks.parts import pack
from edge.tasks.protocol import FitOptions
from edge.tasks.sample import Sample
from edge.tasks.size.calibration import Seen
from edge.tasks.size.curve import Curve
from edge.tasks.size.gauge import only_frame
from edge.tasks.size.options import Basis
from edge.tasks.size.particles import Particles
from edge.tasks.size.reference import read_references, sieves_of
from edge.tasks.size.selection import Selection

Setting = TypeVar("Setting")

# With fewer photos, one more input would win by luck.
_FEWEST_FOR_BELT = 20

log = logging.getLogger(__name__)


class Teacher:
    """Reads the labels first, so that a wrong one is named before any photo is measured."""

    def __init__(self, samples: Sequence[Sample], fit_options: FitOptions) -> None:
        self._samples, self._fit_options = samples, fit_options
        self._basis: Basis = fit_options.options.basis or "area"
        self._references = read_references(samples, self._basis)
        self.has_masks = self._references[0].unit == "px"
        self._features: tuple[str, ...] = ()
        if fit_options.features is not None:
            from edge.tasks.size.features import chosen_features

            self._features = chosen_features(fit_options.features)

    def curve(self, particles: Particles) -> Curve | None:
        """A mask shows cut particles as they appear, so a model taught by masks does too."""
        return particles.curve(self._basis, not self.has_masks) if particles.count else None

    def model(
        self,
        method: str,
        key: str,
        curves: Mapping[Setting, Sequence[Curve | None]],
        belts: Mapping[Setting, Sequence[float | None]] | None = None,
    ) -> Model:
        """From each setting's curves, the plainest first. The best one is kept under `key`.

        `belts` holds the shares of bare belt, which become a last input if they help.
        """
        usable = {
            setting: whole
            for setting, found in curves.items()
            if len(whole := [curve for curve in found if curve is not None]) == len(found)
        }
        if not usable:
            first = next(iter(curves.values()))
            empty = next(s for s, curve in zip(self._samples, first, strict=True) if curve is None)
            raise shows_no_particles(empty)
        features = self._measure_features(method, next(iter(usable.values())))
        seen = {(name, False): list(map(Seen, found, features)) for name, found in usable.items()}
        for name, shares in (belts or {}).items():
            if name in usable and len(shares) >= _FEWEST_FOR_BELT:
                inputs = np.column_stack([features, np.array(shares)])
                seen[name, True] = list(map(Seen, usable[name], inputs))
        selection = Selection(self._samples, self._references, seen)
        (setting, by_belt), calibration = selection.best()
        parameters = {
            "basis": self._basis,
            "unit": self._references[0].unit,
            "whole": not self.has_masks,
            "features": list(self._features),
            "sieves_mm": sieves_of(self._samples),
            "by_belt": by_belt,
            key: setting,
        }
        accuracy = selection.accuracy()
        if accuracy.get("d50_error_pct", 0) > accuracy.get("d50_error_pct_if_guessed", np.inf):
            log.warning(
                "warning: the model does no better than guessing the middle d50; "
                "add samples that differ more in size"
            )
        return Model(
            task="size",
            method=method,
            bands=self._samples[0].bands,
            parameters=parameters,
            accuracy=accuracy,
            arrays=pack(calibration),
        )

    def _measure_features(self, method: str, curves: Sequence[Curve]) -> Any:
        """The chosen ones, a row a sample. All are measured, for the ranking."""
        if self._fit_options.features is None:
            return np.zeros((len(curves), 0))
        from edge.tasks.size.features import FEATURES, measure_features, ranking

        samples = self._fit_options.progress(self._samples, "Measuring features")
        table = np.array([measure_features(only_frame(s.read_frames()), FEATURES) for s in samples])
        columns = dict(zip(FEATURES, table.T, strict=True))
        columns[f"d50 by {method}"] = np.log([curve[50] for curve in curves])
        rows = ranking(columns, [s.group or s.file for s in self._samples])
        self._fit_options.show_table("Features by intraclass correlation", rows)
        return table[:, [list(FEATURES).index(name) for name in self._features]]


def shows_no_particles(sample: Sample) -> InputError:
    return sample.error(f"{sample.file} shows no particles; leave it out")


def with_arrays(model: Model, arrays: Mapping[str, Any]) -> Model:
    return replace(model, arrays={**model.arrays, **arrays})
