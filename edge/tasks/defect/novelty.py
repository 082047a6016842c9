"""How far each cell of a map is from any cell of a sound surface. It needs no defects to learn."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge.inference.arrays import Array
from edge.tasks.defect.distances import nearest

CELLS_TO_LEARN = 30_000

_MOST_KNOWN = 2000
_ROUNDS = 6
_CELLS_SCORED = 16


@dataclass(frozen=True, eq=False)
class Normal:
    """Typical sound cells, the rare ones included."""

    known: Array

    def novelty(self, cells: Array) -> Array:
        """A map, of about 1 where all is usual."""
        _, distances = nearest(centred(cells).reshape(-1, cells.shape[-1]), self.known)
        # A surface that is a little unusual all over is less suspect than one spot that stands out.
        unit = np.sqrt(np.median(distances) * np.square(self.known).sum(axis=1).mean()) + 1e-9
        return (distances / unit).reshape(cells.shape[:2])


def centred(cells: Array) -> Array:
    """Without what the whole photo has in common, such as its light and its batch's finish."""
    return cells - cells.mean(axis=(0, 1))


def fit_normal(cells: Array) -> Normal:
    """From centred cells. Each round adds some of those that the known ones explain worst."""
    random = np.random.RandomState(0)
    step = max(1, min(_MOST_KNOWN, len(cells) // 2) // (_ROUNDS + 2))
    known = cells[random.permutation(len(cells))[: 2 * step]]
    owners, distances = nearest(cells, known)
    for _ in range(_ROUNDS):
        need = distances.astype(float) ** 3 + 1e-30
        more = cells[random.choice(len(cells), step, replace=False, p=need / need.sum())]
        new_owners, new_distances = nearest(cells, more)
        owners = np.where(new_distances < distances, len(known) + new_owners, owners)
        known, distances = np.vstack([known, more]), np.minimum(distances, new_distances)
    # Each moves to the middle of the cells that it stands for, which takes out its own noise.
    np.add.at(known, owners, cells)
    return Normal(
        known / (1 + np.bincount(owners, minlength=len(known)))[:, None].astype(np.float32)
    )


def fused(novelties: Sequence[Array]) -> Array:
    """As a logarithm. One band that sees something counts for more than two that do not."""
    return np.log(np.mean(np.square(novelties), axis=0) + 1e-12) / 2


def strength(novelty: Array) -> float:
    """Of a whole photo, from its fused map."""
    strongest = np.sort(novelty, axis=None)[-min(_CELLS_SCORED, novelty.size // 16 + 1) :]
    return float(np.log(np.exp(strongest).mean()))
