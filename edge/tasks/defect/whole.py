"""Naming a region as a whole: for surfaces that are one thing all over, and for cut-out crops."""

from collections.abc import Sequence

import numpy as np

from edge.inference.arrays import Array
from edge.tasks.defect.namer import Namer, Temper, Trial, try_namer
from edge.tasks.defect.scoring import balanced_accuracy

_TEMPER = Temper(penalty=0.1, slack=1.25)
# How strongly the better bands are favoured: from not at all, to all but alone.
_FAVOURS = (0, 2, 5, 40)


def try_whole(
    summaries: Sequence[Array], kinds: Array, classes: int, folds: Sequence[Array]
) -> Trial:
    """From the summaries of each mix. A weak band is weighed down, so that it does no harm."""
    deviations = [each.std(axis=0) for each in summaries]
    scales = [1 / (each + 0.01 * each.mean() + 1e-9) for each in deviations]
    alone = [
        try_namer(*pair, kinds, classes, folds, _TEMPER)
        for pair in zip(summaries, scales, strict=True)
    ]
    if len(alone) == 1:
        return alone[0]

    def error(trial: Trial) -> float:
        return float(np.square(trial.scores - np.eye(classes)[kinds]).mean()) + 1e-9

    def weighed(favour: float) -> Trial:
        shares = (min(map(error, alone)) / np.array(list(map(error, alone)))) ** favour
        scale = np.concatenate(
            [s * share**0.5 for s, share in zip(scales, shares.tolist(), strict=True)]
        )
        return try_namer(np.hstack(summaries), scale, kinds, classes, folds, _TEMPER)

    return max(
        map(weighed, _FAVOURS),
        key=lambda trial: (balanced_accuracy(kinds, trial.scores.argmax(axis=1)), -error(trial)),
    )


def evidence_map(namer: Namer, kind: int, patches: Sequence[Array]) -> Array:
    """From 0 to 1: how much each cell speaks for the label, through its share in the mean."""
    weights = np.split(namer.weights[:, kind] * namer.scale, len(patches))
    centres = np.split(namer.centre, len(patches))
    votes = sum(
        (cells - centre[: cells.shape[-1]]) @ weight[: cells.shape[-1]]
        for cells, centre, weight in zip(patches, centres, weights, strict=True)
    )
    return np.clip(votes / (np.abs(np.max(votes)) + 1e-9), 0, 1)
