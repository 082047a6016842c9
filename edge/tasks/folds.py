"""Splits that keep each group whole, since neighbouring frames are near copies."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from edge.tasks.sample import Sample


def grouped_folds(samples: Sequence[Sample], most: int = 10) -> list[NDArray[np.bool_]]:
    """Which samples each fold leaves out; no folds if there is only one group.

    A sample with no group is a group of its own.
    """
    numbers: dict[str | int, int] = {}
    groups = np.array(
        [numbers.setdefault(s.group or row, len(numbers)) for row, s in enumerate(samples)]
    )
    count = min(most, len(numbers))
    return [groups % count == fold for fold in range(count)] if count > 1 else []
