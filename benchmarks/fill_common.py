"""What the fill benchmarks share."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from itertools import compress

import numpy as np

from edge.inference.backbones.features import FittingBackbone
from edge.inference.model import Model
from edge.tasks.fill import FillOptions, backbone
from edge.tasks.protocol import FitOptions, Measure
from edge.tasks.sample import Sample
from edge.training.dataset import read_dataset
from tests.conftest import PUBLIC_PHOTOS

logging.getLogger("edge").setLevel(logging.ERROR)
# Hundreds of fits share one interpreter.
backbone.FittingBackbone = cache(FittingBackbone)


def public_sets() -> dict[str, list[Sample]]:
    return {
        folder.name: [replace(s, read_frames=cache(s.read_frames)) for s in read_dataset(folder)]
        for folder in sorted((PUBLIC_PHOTOS / "fill").iterdir())
    }


def taken(samples: Sequence[Sample], chosen: Iterable[bool]) -> list[Sample]:
    return list(compress(samples, chosen))


def fit(samples: Sequence[Sample], name: str | None, start: Model | None = None) -> Model:
    return backbone.fit(samples, FitOptions(FillOptions(), name, start_from=start))


def measurer(model: Model) -> Measure:
    """Through the cache of features, since each photo is measured by many models."""
    plain = backbone.Backbone
    if not model.parameters["demo_only"]:
        backbone.Backbone = backbone.FittingBackbone
    measure = backbone.load(model, FillOptions())
    backbone.Backbone = plain
    return measure


def split(samples: Sequence[Sample], block: int) -> tuple[list[Sample], list[Sample]]:
    """Photos to teach, and every third block of rows to test."""
    left_out = np.arange(len(samples)) // block % 3 == 1
    return taken(samples, ~left_out), taken(samples, left_out)
