"""Method `wavelet-pso`, after Li and Govender: Haar, PCA, and a sigmoid network from a swarm."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np

from edge.errors import InputError
from edge.inference.arrays import Array
from edge.inference.model import Model
from edge.optics.frame import Pixels
from edge.tasks.chances import sigmoid
from edge.tasks.parts import pack, unpack
from edge.tasks.protocol import FitOptions, Measure
from edge.tasks.sample import Sample
from edge.tasks.sort.labels import NO_PART, UNKNOWN
from edge.tasks.sort.lessons import prepare, read_labels
from edge.tasks.sort.recognition import Recogniser, Verdict
from edge.tasks.sort.swarm import minimise
from edge.tasks.unpacking import unpacking

NEEDS_MODEL = True
USES_FLAGS = ()

# The paper's sizes, and the lower end of its acceptance band.
_COMPONENTS = 36
_HIDDEN = 9
_ACCEPTED = 0.8
# The paper's band is where its own parts fell. Ours widens to hold all but this share of them.
_BELOW_THE_BAND = 0.05

_SIDE_PX = 128
_LEVELS = 3
_FOLDS = 3
_DECAY = 2e-5


@dataclass(frozen=True, eq=False)
class Network:
    mean: Array
    # From compressed views to principal components.
    projection: Array
    weights: Array
    # The lower end of the band. The first models kept to the paper's.
    accepted: Array = field(default_factory=lambda: np.array([_ACCEPTED]))

    def judge(self, views: Array) -> Verdict:
        inputs = (views.reshape(1, -1) - self.mean) @ self.projection
        outputs = _outputs(self.weights, inputs)[:, 0]
        best = float(outputs.max())
        stranger = best <= self.accepted.item()
        return Verdict(outputs, stranger, 1 - best if stranger else best)


def fit(samples: Sequence[Sample], fit_options: FitOptions) -> Model:
    labels = read_labels(samples)
    if len(set(labels) - {NO_PART, UNKNOWN}) < 2:
        raise InputError("wavelet-pso needs two kinds or more; add one, or leave --method out")
    lessons = prepare(samples, labels, compress, fit_options.progress)
    descriptors, targets = lessons.descriptors, np.eye(len(lessons.labels))[lessons.kinds]
    rows: list[int] = []
    verdicts: list[Verdict] = []
    for fold in fit_options.progress(list(lessons.folds(_FOLDS)), "Swarming"):
        network = _train(descriptors[~fold], targets[~fold])
        rows += np.flatnonzero(fold).tolist()
        verdicts += map(network.judge, descriptors[fold])
    return Model(
        task="sort",
        method="wavelet-pso",
        bands=lessons.scene.views,
        labels=lessons.labels,
        accuracy=lessons.accuracy(rows, verdicts),
        arrays={**lessons.arrays(), **pack(_train(descriptors, targets))},
    )


def load(model: Model | None, options: Any) -> Measure:
    with unpacking("sort", model) as model:
        return Recogniser(model, compress, unpack(Network, model.arrays).judge)


def compress(rgb8: Pixels) -> Array:
    """The approximation that is left by three levels of the Haar transform, of each colour."""
    band = cv2.resize(rgb8, (_SIDE_PX, _SIDE_PX), interpolation=cv2.INTER_AREA) / np.float32(255)
    for _ in range(_LEVELS):
        band = (band[::2, ::2] + band[::2, 1::2] + band[1::2, ::2] + band[1::2, 1::2]) / 2
    return band.ravel()


def _train(descriptors: Array, targets: Array) -> Network:
    joined = descriptors.reshape(len(descriptors), -1)
    mean = joined.mean(axis=0)
    _, spreads, axes = np.linalg.svd(joined - mean, full_matrices=False)
    # The first component gets a spread of three, at which the sigmoids bend.
    projection = axes[:_COMPONENTS].T * np.float32(3 * len(joined) ** 0.5 / (spreads[0] + 1e-6))
    inputs, signs = (joined - mean) @ projection, (1 - 2 * targets.T).astype(np.float32)

    def cross_entropy(swarm: Array) -> Array:
        wrong = (_logits(swarm, inputs) * signs).clip(-30, 30)
        return np.log1p(np.exp(wrong)).mean(axis=(1, 2)) + _DECAY * np.square(swarm).sum(axis=1)

    dimensions = (inputs.shape[1] + 1) * _HIDDEN + (_HIDDEN + 1) * len(signs)
    weights = minimise(cross_entropy, dimensions)
    reached = np.quantile(_outputs(weights, inputs).max(axis=0), [_BELOW_THE_BAND])
    return Network(mean, projection, weights, np.minimum(reached, _ACCEPTED))


def _outputs(weights: Array, inputs: Array) -> Array:
    """Kinds, samples."""
    return sigmoid(_logits(weights[None], inputs)[0])


def _logits(swarm: Array, inputs: Array) -> Array:
    """Particles, kinds, samples. Each neuron's last weight is its bias."""
    count, width = len(swarm), inputs.shape[1] + 1
    first = swarm[:, : width * _HIDDEN].reshape(-1, width)
    second = swarm[:, width * _HIDDEN :].reshape(count, -1, _HIDDEN + 1)
    hidden = sigmoid(first[:, :-1] @ inputs.T + first[:, -1:]).reshape(count, _HIDDEN, -1)
    # Centred, so that a weight's change does not also shift the bias.
    return second[..., :-1] @ (2 * hidden - 1) + second[..., -1:]
