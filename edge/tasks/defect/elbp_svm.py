"""Method `elbp-svm`: the panel paper's texture histograms under a support vector machine."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from edge.inference.model import Model
from edge.tasks.defect import svm_method
from edge.tasks.defect.descriptors import Descriptor
from edge.tasks.defect.elbp import elbp
from edge.tasks.protocol import FitOptions, Measure
from edge.tasks.sample import Sample
from edge.tasks.unpacking import unpacking

NEEDS_MODEL = True
USES_FLAGS = ("fusion",)

_ELBP = Descriptor(
    "elbp-svm", learn=lambda pictures: np.zeros(0), describe=lambda _, grey: elbp(grey)
)


def fit(samples: Sequence[Sample], fit_options: FitOptions) -> Model:
    return svm_method.fit(_ELBP, samples, fit_options)


def load(model: Model | None, options: Any) -> Measure:
    with unpacking("defect", model) as given:
        return svm_method.load(_ELBP, given)
