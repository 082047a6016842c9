"""What `elbp-svm` and `bow-svm` share: a classifier that names a whole photo by a descriptor."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from edge.errors import InputError
from edge.inference.arrays import Array
from edge.inference.model import Model
from edge.inference.parallel import on_all_cores
from edge.optics.frame import Frames
from edge.tasks.chances import best_sharpness, chances
from edge.tasks.defect.bands import checked, survey
from edge.tasks.defect.descriptors import Descriptor, describe_all, grey_pictures
from edge.tasks.defect.fusion import Choice, Metrics, choose
from edge.tasks.defect.labels import OK, even_folds, read_lessons
from edge.tasks.defect.scoring import score_labels
from edge.tasks.defect.svm import Svm, fit_svm, grid_search
from edge.tasks.defect.verdict import verdict
from edge.tasks.parts import pack, unpack
from edge.tasks.protocol import FitOptions, Measure, Measurement
from edge.tasks.sample import Sample

_FOLDS = 5


@dataclass(frozen=True, eq=False)
class _Trial:
    c_and_sigma: tuple[int, int]
    scores: Array
    # From each sample left out to the nearest support vector, squared.
    distances: Array


def fit(descriptor: Descriptor, samples: Sequence[Sample], fit_options: FitOptions) -> Model:
    names, labels = read_lessons(samples)
    kinds, bands, folds = np.array(labels), samples[0].bands, even_folds(samples, labels, _FOLDS)
    if len(names) < 2 or not folds:
        raise InputError(
            f"{descriptor.method} needs two or more labels, and two or more groups; "
            "add samples, or leave out --method to learn from sound ones alone"
        )
    gains, _ = survey(samples)
    learnt, features = describe_all(descriptor, samples, gains, fit_options)

    def joined(choice: Choice) -> Array:
        return np.concatenate([features[mix] for mix in choice.mixes], axis=-1)

    def machine(choice: Choice, rows: Array, c_and_sigma: tuple[int, int]) -> Svm:
        copies = joined(choice)[rows]
        return fit_svm(
            np.vstack(list(copies)), kinds[rows].repeat(copies.shape[1]), len(names), *c_and_sigma
        )

    @cache
    def trial(choice: Choice) -> _Trial:
        originals = joined(choice)[:, 0]
        best = grid_search(originals, kinds, folds)
        scores, distances = np.zeros((len(kinds), len(names))), np.zeros(len(kinds))
        for fold in folds:
            svm = machine(choice, ~fold, best)
            scores[fold] = svm.scores(originals[fold])
            distances[fold] = svm.squared_distances(originals[fold]).min(axis=1, initial=1e9)
        return _Trial(best, scores, distances)

    def try_out(choice: Choice) -> Metrics:
        scores = trial(choice).scores
        found = [names[kind] for kind in scores.argmax(axis=1)]
        return score_labels([names[k] for k in kinds], found, list(1 - chances(scores)[:, 0]))

    choice, accuracy = choose(bands, fit_options, try_out)
    tried = trial(choice)
    return Model(
        task="defect",
        method=descriptor.method,
        bands=bands,
        labels=names,
        parameters={
            "fusion": choice.fusion,
            "gains": gains,
            "c_and_sigma": list(tried.c_and_sigma),
            "sharpness": best_sharpness(tried.scores, kinds),
            "farthest": float(4 * np.percentile(tried.distances, 95)),
        },
        accuracy=accuracy,
        arrays={
            **pack(machine(choice, np.arange(len(kinds)), tried.c_and_sigma), "svm."),
            "learnt": np.stack([learnt[mix] for mix in choice.mixes]),
        },
    )


def load(descriptor: Descriptor, model: Model) -> Measure:
    svm = unpack(Svm, model.arrays, "svm.")
    mixes = Choice(model.bands, model.parameters["fusion"]).mixes
    learnt = dict(zip(mixes, model.arrays["learnt"], strict=True))
    gains, sharpness, farthest = (model.parameters[k] for k in ("gains", "sharpness", "farthest"))

    def measure(frames: Frames) -> Measurement:
        pictures = grey_pictures(frames, gains, mixes)
        described = on_all_cores(lambda mix: descriptor.describe(learnt[mix], pictures[mix]), mixes)
        features = np.hstack(list(described))[None]
        odds = chances(sharpness * svm.scores(features)[0])
        anomaly = 1 - odds[0] if model.labels[0] == OK else None
        found = verdict(model.labels[odds.argmax()], odds.max(), anomaly)
        familiar = svm.squared_distances(features).min() <= farthest
        return found if familiar else found.doubted("unfamiliar")

    return checked(measure, model.bands)
