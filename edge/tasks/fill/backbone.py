"""Method `backbone`: a small head on a frozen network."""

import logging
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

import numpy as np

from edge.errors import InputError
from edge.inference.arrays import Array
from edge.inference.backbones.catalogue import DEMO, BackboneGraph, find_backbone
from edge.inference.backbones.features import Backbone, FittingBackbone
from edge.inference.model import Model
from edge.inference.parallel import on_all_cores
from edge.optics.frame import Frames, Pixels, first_frame
from edge.tasks.fill.coverage import Coverage, check_full_is_taught, find_coverage
from edge.tasks.fill.descriptor import Look, describe, find_focus, look_at
from edge.tasks.fill.familiarity import (
    STUDIED_PHOTOS,
    Familiarity,
    fit_familiarity,
    left_out_distances,
)
from edge.tasks.fill.head import Estimate, Head
from edge.tasks.fill.lessons import Lessons, mixed, read_lessons
from edge.tasks.fill.levels import CLASSES
from edge.tasks.fill.regression import fit_head, principal_axes
from edge.tasks.fill.scoring import score_levels
from edge.tasks.fill.suspects import suspect_labels
from edge.tasks.fill.trust import Trial, Trust, fit_trust
from edge.tasks.fill.views import views_of
from edge.tasks.parts import pack, unpack
from edge.tasks.protocol import FitOptions, Measure, Measurement
from edge.tasks.sample import Sample
from edge.tasks.unpacking import unpacking

NEEDS_MODEL = True
USES_FLAGS = ("backbone", "start_from")

# The time that a fit takes grows with the cube of the number of views.
MOST_PHOTOS = 1500
_MOST_AUGMENTED = 400

log = logging.getLogger(__name__)


def fit(samples: Sequence[Sample], fit_options: FitOptions) -> Model:
    if len(samples) > MOST_PHOTOS:
        log.warning("using %d of the photos; --method finetune uses them all", MOST_PHOTOS)
    samples = mixed(samples)[:MOST_PHOTOS]
    lessons = read_lessons(samples, adapting=fit_options.start_from is not None)
    source, focus, old_head, old_familiarity = _starting_point(fit_options)
    if source.name == DEMO:
        log.warning("the backbone 'demo' knows only the simulator: this model is for the demo only")
    # The demo's network is quicker than the cache.
    backbone = (Backbone if source.name == DEMO else FittingBackbone)(source.graph)

    def look(rgb8: Pixels) -> Look:
        return look_at(rgb8, backbone.features(rgb8))

    def study(sample: Sample) -> list[Look]:
        rgb8 = first_frame(sample.read_frames()).rgb8()
        return list(map(look, views_of(rgb8) if len(samples) <= _MOST_AUGMENTED else [rgb8]))

    photos = on_all_cores(study, fit_options.progress(samples, "Reading photos"))
    studied = list(islice(photos, STUDIED_PHOTOS))
    if focus is None:
        focus = find_focus([views[0] for views in studied])
    rows = [
        ([describe(v, focus) for v in views], [v.pooled for v in views], views[0].contrast)
        for views in chain(studied, photos)
    ]
    descriptors, pooled, contrasts = map(np.array, zip(*rows, strict=True))
    familiarity = fit_familiarity(
        pooled, contrasts.min(), studied, lessons.folds, look, old_familiarity
    )
    distances = [left_out_distances(pooled, folds) for folds in lessons.splits]
    axes = principal_axes(np.asarray(familiarity.known_patches))
    head, left_out = fit_head(lessons, descriptors, axes, distances, old_head)
    trust = fit_trust(_trials(lessons, left_out, distances))
    start = fit_options.start_from
    coverage = find_coverage(lessons.labels, unpack(Coverage, start.arrays) if start else None)
    if not start:
        check_full_is_taught(lessons.labels, fit_options.options.full_pct)
    if suspects := suspect_labels(samples, lessons.labels, left_out[-1]):
        fit_options.show_table("Labels that look wrong", suspects)
    accuracy = score_levels(lessons.labels, [estimate.level_pct for estimate in left_out[0]])
    return Model(
        task="fill",
        method="backbone",
        bands=samples[0].bands,
        labels=CLASSES,
        parameters={"backbone": source.name, "demo_only": source.name == DEMO},
        accuracy=accuracy if lessons.independent else {},
        graphs={"backbone": source.graph},
        arrays={"focus": focus} | pack(head) | pack(familiarity) | pack(trust) | pack(coverage),
    )


def load(model: Model | None, options: Any) -> Measure:
    with unpacking("fill", model) as model:
        (band,) = model.bands
        backbone, focus = Backbone(model.graphs["backbone"]), model.arrays["focus"]
        head, trust = unpack(Head, model.arrays), unpack(Trust, model.arrays)
        familiarity, coverage = unpack(Familiarity, model.arrays), unpack(Coverage, model.arrays)

    def measure(frames: Frames) -> Measurement:
        rgb8 = frames[band].rgb8()
        look = look_at(rgb8, backbone.features(rgb8))
        distance = familiarity.distance(look)
        found = head.estimate(describe(look, focus), distance)
        return trust.reading(found, distance, familiarity.doubt(look), coverage)

    return measure


def _trials(
    lessons: Lessons, left_out: Sequence[Sequence[Estimate]], distances: Sequence[Array]
) -> Iterator[Trial]:
    rows: Array = np.arange(len(lessons.labels))
    clusters = lessons.groups if lessons.independent else rows
    yield from map(Trial, lessons.labels, left_out[0], distances[0], clusters)
    if len(left_out) > 1:
        new_stay = np.sqrt(np.median(distances, axis=1).clip(0).prod())
        singly = map(Trial, lessons.labels, left_out[1], distances[1], -1 - rows)
        yield from (trial for trial in singly if trial.distance < new_stay)


def _starting_point(
    fit_options: FitOptions,
) -> tuple[BackboneGraph, Array | None, Head | None, Familiarity | None]:
    """The backbone; and the focus, head and familiarity of the model to start from, if any."""
    if fit_options.start_from is None:
        return find_backbone(fit_options.backbone), None, None, None
    with unpacking("fill", fit_options.start_from) as model:
        if (model.task, model.method) != ("fill", "backbone"):
            raise InputError(
                f"--start-from: {model.name} is a {model.task} model by method {model.method}; "
                "name a fill model by method backbone"
            )
        source = BackboneGraph(model.parameters["backbone"], model.graphs["backbone"])
        if fit_options.backbone not in (None, source.name):
            raise InputError(f"--start-from: {model.name} uses {source.name}; leave --backbone out")
        arrays = model.arrays
        return source, arrays["focus"], unpack(Head, arrays), unpack(Familiarity, arrays)
