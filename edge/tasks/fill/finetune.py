"""Method `finetune`: a whole network, trained on a workstation to tell the 13 classes apart."""

from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

import cv2
import numpy as np

from edge.errors import InputError
from edge.inference.arrays import Array
from edge.inference.backbones.features import Backbone, Features
from edge.inference.model import Model
from edge.inference.parallel import on_all_cores
from edge.optics.frame import Frames, Pixels, first_frame
from edge.tasks.chances import chances
from edge.tasks.fill.coverage import Coverage, check_full_is_taught, find_coverage
from edge.tasks.fill.descriptor import Look, look_at
from edge.tasks.fill.familiarity import STUDIED_PHOTOS, Familiarity, fit_familiarity
from edge.tasks.fill.head import Estimate, settle
from edge.tasks.fill.lessons import Lessons, mixed, read_lessons
from edge.tasks.fill.levels import CLASSES, OVER_THE_RIM, Span, level_class
from edge.tasks.fill.scoring import score_levels
from edge.tasks.fill.trust import Trial, Trust, fit_trust
from edge.tasks.parts import pack, unpack
from edge.tasks.protocol import FitOptions, Measure, Measurement
from edge.tasks.sample import Sample
from edge.tasks.unpacking import unpacking

NEEDS_MODEL = True
USES_FLAGS = ("backbone", "epochs")

_SIDE = 224
_MOST_COMPARED = 1000
_MIDDLES = np.array([0, *np.arange(5.5, 100, 10), OVER_THE_RIM.middle])


def fit(samples: Sequence[Sample], fit_options: FitOptions) -> Model:
    if not (find_spec("torch") and find_spec("timm")):
        raise InputError(
            "--method finetune needs torch and timm; pip install 'perch-edge[train]', "
            "or leave the method out"
        )
    from edge.tasks.fill import recipe

    samples = mixed(samples)
    lessons = read_lessons(samples)
    taught, validation, test = split(lessons)
    name, network = recipe.pretrained(fit_options.backbone)
    photos = np.array(list(on_all_cores(_read, fit_options.progress(samples, "Reading photos"))))
    targets = np.array([class_shares(label) for label in lessons.labels], np.float32)
    epochs = recipe.train(network, photos, targets, taught, validation, fit_options)
    graph = recipe.export(name, network, photos[taught[:32]])

    # From here on it is the int8 graph that is run, as a device will.
    backbone = Backbone(graph)
    compared = taught[:_MOST_COMPARED]
    studied = [[_see(backbone, photos[row])[0]] for row in compared[:STUDIED_PHOTOS]]
    rest = [_see(backbone, photos[row])[0].pooled for row in compared[STUDIED_PHOTOS:]]
    familiarity = fit_familiarity(
        np.array([*(look.pooled for (look,) in studied), *rest])[:, None],
        min(look.contrast for (look,) in studied),
        studied,
        lessons.folds[compared],
        lambda rgb8: _see(backbone, rgb8)[0],
    )
    trials = []
    for row in fit_options.progress([*test, *validation], "Scoring"):
        look, found = _see(backbone, photos[row])
        trials.append(
            Trial(lessons.labels[row], found, familiarity.distance(look), lessons.groups[row])
        )
    tested = trials[: len(test)]
    accuracy = score_levels([t.label for t in tested], [t.found.level_pct for t in tested])
    taught_labels = [lessons.labels[row] for row in taught]
    coverage = find_coverage(taught_labels)
    check_full_is_taught(taught_labels, fit_options.options.full_pct)
    return Model(
        task="fill",
        method="finetune",
        bands=samples[0].bands,
        labels=CLASSES,
        parameters={"backbone": name, "epochs": epochs},
        accuracy=accuracy if lessons.independent else {},
        graphs={"network": graph},
        arrays=pack(familiarity) | pack(fit_trust(trials)) | pack(coverage),
    )


def load(model: Model | None, options: Any) -> Measure:
    with unpacking("fill", model) as model:
        (band,) = model.bands
        backbone = Backbone(model.graphs["network"])
        familiarity, trust = unpack(Familiarity, model.arrays), unpack(Trust, model.arrays)
        coverage = unpack(Coverage, model.arrays)

    def measure(frames: Frames) -> Measurement:
        look, found = _see(backbone, frames[band].rgb8())
        return trust.reading(found, familiarity.distance(look), familiarity.doubt(look), coverage)

    return measure


def split(lessons: Lessons) -> tuple[Array, Array, Array]:
    """The rows to teach, to validate and to test: about 70%, 20% and 10%, by whole folds."""
    folds, sizes = np.unique(lessons.folds, return_counts=True)
    if len(folds) < 3:
        raise InputError(
            "--method finetune needs 3 or more groups, to teach, validate and test; "
            "add a group, or leave the method out"
        )
    spent, parts = np.zeros(3), np.zeros(folds.max() + 1, int)
    for turn, fold in enumerate(np.argsort(-sizes, kind="stable")):
        wanting = np.array([0.7, 0.2, 0.1]) * sizes.sum() - spent
        if (spent == 0).sum() == len(folds) - turn:
            wanting[spent > 0] = -np.inf
        parts[folds[fold]] = wanting.argmax()
        spent[wanting.argmax()] += sizes[fold]
    taught, validation, test = (np.flatnonzero(parts[lessons.folds] == part) for part in range(3))
    return taught, validation, test


def class_shares(label: Span | None) -> Array:
    """A range is spread over the classes that it spans."""
    if label is None:
        return np.eye(len(CLASSES))[-1]
    levels = np.linspace(label.inner_low, label.high, 100)
    return (
        np.bincount([CLASSES.index(level_class(v)) for v in levels], minlength=len(CLASSES)) / 100
    )


def _read(sample: Sample) -> Pixels:
    rgb8 = first_frame(sample.read_frames()).rgb8()
    return cv2.resize(rgb8, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)


def _see(backbone: Backbone, rgb8: Pixels) -> tuple[Look, Estimate]:
    # The graph's second output holds the classes' scores.
    features = backbone.features(rgb8)
    shares = chances(features.pooled.astype(float)) + 1e-30
    level = np.average(_MIDDLES, weights=shares[:-1])
    look = look_at(rgb8, Features(features.patches, features.patches.mean(axis=(0, 1))))
    return look, settle(level, shares[0], shares[-2], shares[-1])
