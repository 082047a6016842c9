"""Which photos to label first, at once and with no network: by their thumbnails."""

import heapq
import math
from collections.abc import Sequence
from contextlib import suppress

from edge.web.teaching.shelves import PhotoSet

Looks = Sequence[float]

# The cost grows with their number, and the newest say the most about what is still missing.
_MOST_KNOWN = 200


def best_first(waiting: Sequence[PhotoSet], known: Sequence[PhotoSet]) -> list[PhotoSet]:
    """A set that was dropped meanwhile is left out."""
    sets, looks = _readable(waiting)
    return [sets[row] for row in covering_order(looks, _readable(known[-_MOST_KNOWN:])[1])]


def covering_order(pool: Sequence[Looks], known: Sequence[Looks]) -> list[int]:
    """Each next row brings the most photos nearer to a chosen one, so near copies come last."""
    distances = [[_apart(one, other) for other in pool] for one in pool]
    far = max(map(max, distances), default=0) + 1
    nearest = [min([far, *(_apart(one, other) for other in known)]) for one in pool]
    # A gain can only shrink, so an old one that is still the best need not be compared again.
    gains = [(-math.inf, row) for row in range(len(pool))]
    order = []
    while gains:
        row = heapq.heappop(gains)[1]
        gain = sum(old - new for old, new in zip(nearest, distances[row], strict=True) if new < old)
        if gains and -gain > gains[0][0]:
            heapq.heappush(gains, (-gain, row))
        else:
            order.append(row)
            nearest = list(map(min, nearest, distances[row]))
    return order


def _apart(one: Looks, other: Looks) -> float:
    # Sets with other bands have nothing in common; the figure is about that of unrelated photos.
    return math.dist(one, other) if len(one) == len(other) else math.sqrt(2 * len(one))


def _readable(sets: Sequence[PhotoSet]) -> tuple[list[PhotoSet], list[Looks]]:
    kept: list[PhotoSet] = []
    looks: list[Looks] = []
    for each in sets:
        with suppress(OSError, ValueError):
            looks.append(each.looks())
            kept.append(each)
    return kept, looks
