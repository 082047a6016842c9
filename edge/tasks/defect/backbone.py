"""Method `backbone`: small heads on a frozen network's patches, which find and name defects."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import cache
from typing import Any

import numpy as np

from edge.errors import InputError
from edge.inference.arrays import Array
from edge.inference.backbones.catalogue import DEMO, find_backbone
from edge.inference.backbones.features import Backbone, FittingBackbone
from edge.inference.model import Model
from edge.inference.parallel import on_all_cores
from edge.optics.frame import Frames
from edge.tasks.defect.assembly import fit_inspector
from edge.tasks.defect.bands import checked, read_bands, read_outline, survey
from edge.tasks.defect.fusion import Choice, Metrics, Mix, all_mixes, choose
from edge.tasks.defect.inspector import Inspector, read_inspector
from edge.tasks.defect.labels import OK, even_folds, read_lessons
from edge.tasks.defect.looks import Eyes, look_at_all
from edge.tasks.defect.novelty import Normal
from edge.tasks.defect.teaching import Lessons, cover_of, learn_normal
from edge.tasks.defect.tiles import Tiling, find_tiling
from edge.tasks.protocol import FitOptions, Measure, Measurement
from edge.tasks.sample import Sample
from edge.tasks.unpacking import unpacking

NEEDS_MODEL = True
USES_FLAGS = ("backbone", "fusion")
FEWEST_SAMPLES = 4

_FOLDS = 4

log = logging.getLogger(__name__)


def fit(samples: Sequence[Sample], fit_options: FitOptions) -> Model:
    names, labels = read_lessons(samples)
    if len(samples) < FEWEST_SAMPLES or (names[0] == OK and labels.count(0) < FEWEST_SAMPLES):
        raise InputError(
            f"defect needs at least {FEWEST_SAMPLES} samples and, if any is labelled {OK}, "
            f"{FEWEST_SAMPLES} of those; label more photos"
        )
    bands = samples[0].bands
    gains, sizes = survey(samples)
    tiling = find_tiling(sizes, fit_options.options.most_tiles)
    source = find_backbone(fit_options.backbone, (tiling.side, tiling.side), texture=True)
    if source.name == DEMO:
        log.warning("the backbone 'demo' knows no real surface: this model is for trials only")
    eyes = Eyes(FittingBackbone(source.graph), tiling, gains)
    # Before the long part, so that a wrong photo or mask is met at once.
    shape = eyes.features(read_bands(samples[0]), [bands[:1]])[bands[:1]].patches.shape[:2]
    covers = list(on_all_cores(lambda sample: _cover(sample, shape), samples))
    if (
        names[0] != OK
        and sum(c is not None and np.mean(c > 0) < 0.5 for c in covers) >= FEWEST_SAMPLES
    ):
        names, labels = (OK, *names), [label + 1 for label in labels]
    folds, whole_groups = _folds(samples, labels, covers, names[0] == OK)
    lessons = Lessons(names, np.array(labels), covers, folds)
    looks = look_at_all(samples, eyes, all_mixes(bands), fit_options.progress)

    @cache
    def normal(mix: Mix) -> tuple[Normal, Array]:
        return learn_normal(looks[mix].maps, lessons)

    @cache
    def trial(choice: Choice) -> tuple[Inspector, Metrics]:
        normals = [normal(mix) for mix in choice.mixes] if names[0] == OK else []
        return fit_inspector({mix: looks[mix] for mix in choice.mixes}, normals, lessons)

    if not whole_groups:
        fit_options = replace(fit_options, show_table=lambda title, rows: None)
    choice, accuracy = choose(bands, fit_options, lambda choice: trial(choice)[1])
    return Model(
        task="defect",
        method="backbone",
        bands=bands,
        labels=names,
        parameters={
            "backbone": source.name,
            "fusion": choice.fusion,
            "gains": gains,
            "tiling": asdict(tiling),
        },
        accuracy=accuracy if whole_groups else {},
        graphs={"backbone": source.graph},
        arrays=trial(choice)[0].arrays(),
    )


def load(model: Model | None, options: Any) -> Measure:
    with unpacking("defect", model) as given:
        tiling = Tiling(**given.parameters["tiling"])
        eyes = Eyes(Backbone(given.graphs["backbone"]), tiling, given.parameters["gains"])
        mixes = Choice(given.bands, given.parameters["fusion"]).mixes
        inspector = read_inspector(given.labels, len(mixes), given.arrays)

    def measure(frames: Frames) -> Measurement:
        return inspector.measure(list(eyes.features(frames, mixes).values()), frames)

    return checked(measure, given.bands)


def _cover(sample: Sample, shape: tuple[int, ...]) -> Array | None:
    outline = read_outline(sample, read_bands(sample))
    return None if outline is None else cover_of(outline, shape)


def _folds(
    samples: Sequence[Sample], labels: list[int], covers: Sequence[Array | None], has_sound: bool
) -> tuple[list[Array], bool]:
    """The folds, and whether they keep groups whole. Each must leave something to learn from."""
    lessons = Lessons((), np.array(labels), covers, ())
    needed = np.array(
        [not has_sound or lessons.sound_cells(r, (1,)).any() for r in range(len(labels))]
    )
    # Those that show sound surface are dealt out first.
    order = np.where(needed, labels, np.add(labels, max(labels) + 1)).tolist()
    folds = even_folds(samples, order, _FOLDS)
    if folds and all(needed[~fold].any() for fold in folds):
        return folds, True
    log.warning("too few groups to leave one out, so accuracy is unknown; add another group")
    return even_folds([replace(sample, group=None) for sample in samples], order, _FOLDS), False
