"""Method `backbone`: a small head on a frozen network."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, fields
from itertools import chain, islice
from typing import Any

import numpy as np

from edge.errors import InputError
from edge.inference.backbones.catalogue import DEMO, find_backbone
from edge.inference.backbones.features import Backbone
from edge.inference.model import Model
from edge.optics.frame import Frames
from edge.tasks.fill.descriptor import describe, find_focus, look_at
from edge.tasks.fill.head import (
    Array,
    Lessons,
    estimate,
    fit_head,
    folds_across_groups,
    left_out_estimates,
)
from edge.tasks.fill.levels import CLASSES, Span, level_class, read_label
from edge.tasks.fill.scoring import score_levels
from edge.tasks.fill.trust import Trust, fit_trust
from edge.tasks.folds import grouped_folds
from edge.tasks.protocol import FitOptions, Measure, Measurement, Progress
from edge.tasks.sample import Sample

NEEDS_MODEL = True
USES_FLAGS = ("backbone",)
FEWEST_BINS = 5

# Only this many photos have their patches in memory at once.
_FOCUS_PHOTOS = 150

log = logging.getLogger(__name__)


def fit(samples: Sequence[Sample], fit_options: FitOptions) -> Model:
    labels = [read_label(sample) for sample in samples]
    _check_teachable(samples, labels)
    source = find_backbone(fit_options.backbone)
    if source.name == DEMO:
        log.warning("the backbone 'demo' knows only the simulator: this model is for the demo only")
    backbone = Backbone(source.graph)
    focus, descriptors, pooled, contrasts = _describe_all(samples, backbone, fit_options.progress)
    folds, whole_groups = _assign_folds(samples, labels)
    groups = np.array([sample.group or f"\n{row}" for row, sample in enumerate(samples)])
    lessons = Lessons(descriptors, labels, groups, folds)
    left_out = left_out_estimates(lessons)
    trust = fit_trust(lessons, pooled, contrasts, left_out, backbone)
    return Model(
        task="fill",
        method="backbone",
        bands=samples[0].bands,
        labels=CLASSES,
        parameters={"backbone": source.name, "demo_only": source.name == DEMO},
        accuracy=score_levels(labels, [e.level_pct for e in left_out]) if whole_groups else {},
        graphs={"backbone": source.graph},
        arrays={"focus": focus, "head": fit_head(lessons), **asdict(trust)},
    )


def load(model: Model | None, options: Any) -> Measure:
    if model is None:
        raise InputError("fill needs a model; make one with `perch train fill`")
    try:
        (band,) = model.bands
        backbone = Backbone(model.graphs["backbone"])
        focus, head = model.arrays["focus"], model.arrays["head"]
        trust = Trust(**{field.name: model.arrays[field.name] for field in fields(Trust)})
    except (KeyError, ValueError):
        raise InputError(f"{model.name}: lacks parts of a fill model; train it again") from None

    def measure(frames: Frames) -> Measurement:
        look = look_at(frames[band], backbone)
        found = estimate(head, describe(look.features, focus))
        values = {"level_pct": found.level_pct, "level_class": level_class(found.level_pct)}
        if not trust.is_familiar(look):
            return Measurement("uncertain", {**values, "confidence": 0.0}, "unfamiliar")
        if found.bin_unclear:
            return Measurement("uncertain", {**values, "confidence": 0.0}, "bin_unclear")
        distance = trust.distance(look.features.pooled)
        confidence = trust.confidence(distance, no_bin=found.level_pct is None)
        return Measurement("ok", {**values, "confidence": confidence})

    return measure


def _check_teachable(samples: Sequence[Sample], labels: Sequence[Span | None]) -> None:
    levels = [label.middle for label in labels if label]
    if len(levels) < FEWEST_BINS or len(set(levels)) < 2:
        raise InputError(
            f"fill needs at least {FEWEST_BINS} photos of a bin, at 2 or more levels, and this set "
            f"has {len(levels)} at {len(set(levels))}; label more photos"
        )
    if max(levels) <= 1.1:
        raise samples[0].error("the labels look like fractions; write percentages, 35 for 0.35")
    if len(bands := samples[0].bands) > 1:
        raise samples[0].error(
            f"fill reads one band; choose one of {', '.join(bands)} with --bands"
        )


def _describe_all(samples: Sequence[Sample], backbone: Backbone, progress: Progress) -> list[Array]:
    """The focus, then the samples' descriptors, pooled features and contrasts."""
    # Shuffled, so that the photos that set the focus come from the whole set.
    order = np.random.RandomState(0).permutation(len(samples))
    looks = (
        look_at(sample.read_frames()[sample.bands[0]], backbone)
        for sample in progress([samples[row] for row in order], "Reading photos")
    )
    first = list(islice(looks, _FOCUS_PHOTOS))
    focus = find_focus([look.features for look in first])
    rows = [
        (describe(look.features, focus), look.features.pooled, look.contrast)
        for look in chain(first, looks)
    ]
    return [focus, *(np.array(column)[order.argsort()] for column in zip(*rows, strict=True))]


def _assign_folds(samples: Sequence[Sample], labels: Sequence[Span | None]) -> tuple[Array, bool]:
    """Each sample's fold, and whether the folds keep groups whole."""
    has_bin = np.array([label is not None for label in labels])
    masks = grouped_folds(samples)
    if masks and all(has_bin[~mask].any() for mask in masks):
        return np.argmax(masks, axis=0), True
    log.warning("the bins are all of one group, so accuracy is unknown; add another group")
    return folds_across_groups(labels), False
