"""Picks the setting whose calibration does best on groups left out, and says how well."""

from collections.abc import Mapping, Sequence
from statistics import fmean

import numpy as np

from edge.tasks.folds import grouped_folds
from edge.tasks.sample import Sample
from edge.tasks.size.calibration import Calibration
from edge.tasks.size.curve import Curve
from edge.tasks.size.reference import Reference
from edge.tasks.size.score import mean_errors


def choose_calibration(
    samples: Sequence[Sample],
    references: Sequence[Reference],
    curves: Mapping[int, Sequence[Curve]],
) -> tuple[int, Calibration, dict[str, float]]:
    """From each setting's curves: the best setting, its calibration, and the errors to expect.

    The choice is made anew without each fold, so the errors do not flatter it. With one group
    there are none, and the last setting is taken.
    """

    def fit(rows: Sequence[int], setting: int) -> Calibration:
        return Calibration.fit([curves[setting][i] for i in rows], [references[i] for i in rows])

    def splits(rows: Sequence[int]) -> list[tuple[list[int], list[int]]]:
        return [
            (np.compress(~out, rows).tolist(), np.compress(out, rows).tolist())
            for out in grouped_folds([samples[i] for i in rows])
        ]

    def errors(rows: Sequence[int], setting: int | None) -> dict[str, float]:
        pairs = []
        for kept, left_out in splits(rows):
            used = choose(kept) if setting is None else setting
            calibration = fit(kept, used)
            for i in left_out:
                curve, true = calibration.apply(curves[used][i]), references[i].sizes
                pairs.append(({percent: float(curve[percent]) for percent in true}, true))
        return mean_errors(pairs)

    def choose(rows: Sequence[int]) -> int:
        return min(reversed(list(curves)), key=lambda key: _summary(errors(rows, key)))

    every_row = range(len(samples))
    best = choose(every_row)
    return best, fit(every_row, best), errors(every_row, None)


def _summary(errors: Mapping[str, float]) -> float:
    return errors.get("d50_error_pct", fmean(errors.values() or [0]))
