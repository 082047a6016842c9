"""Which photos to label first, at once and with no network: by their thumbnails."""

import heapq
import math
from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from itertools import islice

from edge.web.teaching.shelves import PhotoSet

Looks = Sequence[float]

# The cost grows with their number, and the newest say the most about what is still missing.
_MOST_KNOWN = 200
_TONES_WEIGHT = 3


def best_first(waiting: Sequence[PhotoSet], known: Sequence[PhotoSet]) -> list[PhotoSet]:
    """A set that was dropped meanwhile is left out."""
    sets, looks = _readable(waiting)
    cover = Cover(looks)
    nearest = cover.nearest(_readable(known[-_MOST_KNOWN:])[1])
    return [sets[row] for row, _ in cover.steps(nearest)]


def worth_sending(pool: Sequence[PhotoSet], held: Container[str], count: int) -> list[PhotoSet]:
    """What the `held` sets lack to cover the pool as well as its best `count` would, best first.

    So a scene that shows nothing new sends nothing, however long it is left.
    """
    sets, looks = _readable(pool)
    cover = Cover(looks)
    enough = min((gap for _, gap in islice(cover.steps(cover.nearest([])), count)), default=0)
    nearest = cover.nearest([looks[row] for row, each in enumerate(sets) if each.name in held])
    gap, chosen = sum(nearest), []
    for row, next_gap in cover.steps(nearest):
        if gap <= enough:
            break
        chosen.append(sets[row])
        gap = next_gap
    return chosen


class Cover:
    def __init__(self, pool: Sequence[Looks]) -> None:
        self._pool = pool
        half = [[_apart(one, other) for other in pool[: row + 1]] for row, one in enumerate(pool)]
        self._distances = [
            [*own, *(later[row] for later in half[row + 1 :])] for row, own in enumerate(half)
        ]

    def nearest(self, known: Sequence[Looks]) -> list[float]:
        """How far each of the pool is from a known photo."""
        far = max(map(max, self._distances), default=0) + 1
        return [min([far, *(_apart(one, other) for other in known)]) for one in self._pool]

    def steps(self, nearest: list[float]) -> Iterator[tuple[int, float]]:
        """Each row that brings the pool nearest to a chosen photo, and the distance left."""
        # A gain can only shrink, so one that still beats the others' old gains is the best.
        losses = [(-math.inf, row) for row in range(len(nearest))]
        while losses:
            row = heapq.heappop(losses)[1]
            nearer = list(map(min, nearest, self._distances[row]))
            loss = sum(nearer) - sum(nearest)
            if losses and loss > losses[0][0]:
                heapq.heappush(losses, (loss, row))
            else:
                nearest = nearer
                yield row, sum(nearest)


def _apart(one: Looks, other: Looks) -> float:
    # Sets with other bands have nothing in common; the figure is about that of unrelated photos.
    return math.dist(one, other) if len(one) == len(other) else math.sqrt(2 * len(one))


def _with_tones(pixels: Looks) -> Looks:
    """Each colour's values in order, which stay when a bin turns and change when it fills."""
    tones = (tone for colour in range(3) for tone in sorted(pixels[colour::3]))
    return *pixels, *(_TONES_WEIGHT * tone for tone in tones)


def _readable(sets: Sequence[PhotoSet]) -> tuple[list[PhotoSet], list[Looks]]:
    kept: list[PhotoSet] = []
    looks: list[Looks] = []
    for each in sets:
        with suppress(OSError, ValueError):
            looks.append(_with_tones(each.looks()))
            kept.append(each)
    return kept, looks
