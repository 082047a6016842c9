"""Method `bow-svm`: the panel paper's bag of visual words, with SIFT in place of patented SURF."""

from collections.abc import Callable, Sequence
from typing import Any

import cv2
import numpy as np

from edge.errors import InputError
from edge.inference.arrays import Array
from edge.inference.model import Model
from edge.inference.parallel import on_all_cores
from edge.optics.frame import Pixels
from edge.tasks.defect import svm_method
from edge.tasks.defect.descriptors import Descriptor
from edge.tasks.defect.distances import nearest
from edge.tasks.protocol import FitOptions, Measure
from edge.tasks.sample import Sample
from edge.tasks.unpacking import unpacking

NEEDS_MODEL = True
USES_FLAGS = ("fusion",)
WORDS = 200

_MOST_POINTS = 300
# A quarter of SIFT's usual threshold: a surface has few strong corners.
_LEAST_CONTRAST = 0.01
_PHOTOS_FOR_WORDS = 100


def _interest_points(grey: Pixels) -> Array:
    sift = cv2.SIFT.create(nfeatures=_MOST_POINTS, contrastThreshold=_LEAST_CONTRAST)
    points, descriptors = sift.detectAndCompute(grey, None)
    return np.asarray(descriptors) if points else np.zeros((0, sift.descriptorSize()), np.float32)


def _learn_words(pictures: Callable[[int], list[Pixels]]) -> Array:
    from sklearn.cluster import KMeans

    found = list(on_all_cores(_interest_points, pictures(_PHOTOS_FOR_WORDS)))
    points = np.unique(np.vstack(found), axis=0)
    if len(points) < WORDS:
        raise InputError(
            f"bow-svm needs {WORDS} interest points in each band, and these photos have "
            f"{len(points)}; add photos, or use --method elbp-svm"
        )
    return (
        KMeans(WORDS, init="random", n_init=1, max_iter=20, random_state=0)
        .fit(points)
        .cluster_centers_
    )


def _count_words(words: Array, grey: Pixels) -> Array:
    found, _ = nearest(_interest_points(grey), words)
    return np.bincount(found, minlength=len(words)) / max(len(found), 1)


_BOW = Descriptor("bow-svm", _learn_words, _count_words)


def fit(samples: Sequence[Sample], fit_options: FitOptions) -> Model:
    return svm_method.fit(_BOW, samples, fit_options)


def load(model: Model | None, options: Any) -> Measure:
    with unpacking("defect", model) as given:
        return svm_method.load(_BOW, given)
