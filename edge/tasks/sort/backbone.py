"""Method `backbone`: a small head on a frozen network."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np

from edge.inference.arrays import Array
from edge.inference.backbones.catalogue import DEMO, find_backbone
from edge.inference.backbones.features import Backbone, FittingBackbone
from edge.inference.model import Model
from edge.tasks.parts import pack, unpack
from edge.tasks.protocol import FitOptions, Measure
from edge.tasks.sample import Sample
from edge.tasks.sort.caution import Caution
from edge.tasks.sort.descriptor import describe
from edge.tasks.sort.head import Head
from edge.tasks.sort.lessons import prepare, read_labels
from edge.tasks.sort.recognition import Recogniser
from edge.tasks.unpacking import unpacking

NEEDS_MODEL = True
USES_FLAGS = ("backbone",)

_FOLDS = 10


def fit(samples: Sequence[Sample], fit_options: FitOptions) -> Model:
    labels = read_labels(samples)
    source = find_backbone(fit_options.backbone)
    look = partial(describe, backbone=FittingBackbone(source.graph))
    lessons = prepare(samples, labels, look, fit_options.progress)
    descriptors, kinds = lessons.descriptors, lessons.kinds
    rows: list[int] = []
    assessed: list[tuple[Array, Array]] = []
    for fold in lessons.folds(_FOLDS):
        rows += np.flatnonzero(fold).tolist()
        assessed += map(Head.fit(descriptors[~fold], kinds[~fold]).assess, descriptors[fold])
    scores, distances = map(np.array, zip(*assessed, strict=True))
    caution = Caution.fit(scores, distances, kinds[rows])
    return Model(
        task="sort",
        method="backbone",
        bands=lessons.scene.views,
        labels=lessons.labels,
        parameters={"backbone": source.name, "demo_only": source.name == DEMO, **asdict(caution)},
        accuracy=lessons.accuracy(rows, [caution.judge(*pair) for pair in assessed]),
        graphs={"backbone": source.graph},
        arrays={**lessons.arrays(), **pack(Head.fit(descriptors, kinds))},
    )


def load(model: Model | None, options: Any) -> Measure:
    with unpacking("sort", model) as model:
        look = partial(describe, backbone=Backbone(model.graphs["backbone"]))
        head, caution = unpack(Head, model.arrays), unpack(Caution, model.parameters)
        return Recogniser(model, look, lambda views: caution.judge(*head.assess(views)))
