"""Picks the setting whose calibration does best on groups left out, and says how well."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import product
from statistics import fmean, median
from typing import Generic, TypeVar

import numpy as np

from edge.tasks.folds import grouped_folds
from edge.tasks.sample import Sample
from edge.tasks.size.calibration import Calibration, Seen
from edge.tasks.size.reference import Reference
from edge.tasks.size.score import Sizes, mean_errors

Setting = TypeVar("Setting")
Rows = Sequence[int]

# From one factor for all sizes to a free slope.
_STIFFNESSES = 1e6, 0.1, 0.002
# The best score is partly luck, so a less plain choice must win by this share of the error.
# Past so many samples, the share falls with the root of their number.
_MARGIN, _FEW_SAMPLES = 0.1, 9


class Selection(Generic[Setting]):
    """`seen` holds each setting's view of the samples, with the plainest setting first."""

    def __init__(
        self,
        samples: Sequence[Sample],
        references: Sequence[Reference],
        seen: Mapping[Setting, Sequence[Seen]],
    ) -> None:
        self._samples, self._references, self._seen = samples, references, seen
        # Masks are in pixels already, so it may be best to correct nothing.
        stiffnesses = (None, *_STIFFNESSES) if references[0].unit == "px" else _STIFFNESSES
        self._choices = list(product(seen, stiffnesses))
        percents = {percent for known in references for percent in known.sizes}
        self._middle = min(percents, key=lambda percent: abs(percent - 50))
        self._middles = [known.only(self._middle) for known in references]

    def best(self) -> tuple[Setting, Calibration]:
        rows = range(len(self._samples))
        setting, stiffness = self._choose(rows)
        return setting, self._fit(rows, setting, stiffness, self._references)

    def accuracy(self) -> dict[str, float]:
        """The choice is made anew without each fold, so these errors do not flatter it."""
        pairs, guesses = [], []
        for kept, left_out in self._splits(range(len(self._samples)), 10):
            pairs += self._trial(kept, left_out, self._choose(kept), self._references)
            if known := [size for row in kept for size in self._middles[row].sizes.values()]:
                guesses += [
                    ({self._middle: median(known)}, self._middles[r].sizes) for r in left_out
                ]
        guessed = {f"{name}_if_guessed": error for name, error in mean_errors(guesses).items()}
        return mean_errors(pairs) | guessed

    def _choose(self, rows: Rows) -> tuple[Setting, float | None]:
        best, least = self._choices[0], np.inf
        splits = self._splits(rows, 6)
        if self._references[0].unit == "mm":
            # Beyond its samples a line is not used, so the extremes would only mislead the choice.
            inner = [(kept, self._between(left_out, kept)) for kept, left_out in splits]
            splits = inner if any(left_out for _, left_out in inner) else splits
        samples = len({tuple(self._references[row].sizes.values()) for row in rows})
        margin = _MARGIN * min(1, np.sqrt(_FEW_SAMPLES / samples))
        for choice in self._choices:
            pairs = [p for split in splits for p in self._trial(*split, choice, self._middles)]
            error = fmean(mean_errors(pairs).values() or [np.inf])
            if error < (1 - margin) * least:
                best, least = choice, error
        return best

    def _between(self, rows: Rows, others: Rows) -> Rows:
        known = [size for row in others for size in self._middles[row].sizes.values()]
        least, most = min(known, default=0), max(known, default=0)
        return [r for r in rows if least <= self._middles[r].sizes.get(self._middle, -1) <= most]

    def _trial(
        self,
        kept: Rows,
        left_out: Rows,
        choice: tuple[Setting, float | None],
        references: Sequence[Reference],
    ) -> list[tuple[Sizes, Sizes]]:
        if not any(references[row].sizes for row in kept):
            return []
        calibration = self._fit(kept, *choice, references)
        pairs: list[tuple[Sizes, Sizes]] = []
        for row in left_out:
            curve, true = calibration.apply(self._seen[choice[0]][row]), references[row].sizes
            pairs.append(({percent: float(curve[percent]) for percent in true}, true))
        return pairs

    def _fit(
        self, rows: Rows, setting: Setting, stiffness: float | None, references: Sequence[Reference]
    ) -> Calibration:
        """Photos of one sieved sample are averaged: their scatter would flatten the lines."""
        photos = defaultdict(list)
        for row in rows:
            sizes = tuple(self._references[row].sizes.items())
            photos[self._samples[row].group or row, sizes].append(row)
        pooled = [_average([self._seen[setting][row] for row in same]) for same in photos.values()]
        return Calibration.fit(pooled, [references[same[0]] for same in photos.values()], stiffness)

    def _splits(self, rows: Rows, most: int) -> list[tuple[Rows, Rows]]:
        return [
            (np.compress(~out, rows).tolist(), np.compress(out, rows).tolist())
            for out in grouped_folds([self._samples[row] for row in rows], most)
        ]


def _average(seen: Sequence[Seen]) -> Seen:
    if len(seen) == 1:
        return seen[0]
    curve = np.exp(np.log([one.curve for one in seen]).mean(0))
    return Seen(curve, np.mean([one.features for one in seen], axis=0))
