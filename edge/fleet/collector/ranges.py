"""Sets of whole numbers, as sorted ranges that include both ends."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence

Ranges = list[list[int]]


def holds(ranges: Ranges, number: int) -> bool:
    at = bisect_right(ranges, [number + 1])
    return at > 0 and ranges[at - 1][1] >= number


def add(ranges: Ranges, number: int) -> bool:
    """Returns whether it is new."""
    at = bisect_right(ranges, [number + 1])
    if at and ranges[at - 1][1] >= number:
        return False
    if at and ranges[at - 1][1] == number - 1:
        at -= 1
        ranges[at][1] = number
    else:
        ranges.insert(at, [number, number])
    if at + 1 < len(ranges) and ranges[at + 1][0] == number + 1:
        ranges[at][1] = ranges.pop(at + 1)[1]
    return True


def union(ranges: Iterable[Sequence[int]]) -> Ranges:
    """They may be in any order, overlap, or be empty."""
    merged: Ranges = []
    for first, last in sorted(map(tuple, ranges)):
        if first > last:
            continue
        if merged and first <= merged[-1][1] + 1:
            merged[-1][1] = max(merged[-1][1], last)
        else:
            merged.append([first, last])
    return merged


def without(ranges: Ranges, taken: Ranges) -> Ranges:
    left = []
    for first, last in ranges:
        for at in range(max(0, bisect_right(taken, [first]) - 1), len(taken)):
            start, end = taken[at]
            if start > last:
                break
            if start > first:
                left.append([first, start - 1])
            first = max(first, end + 1)
        if first <= last:
            left.append([first, last])
    return left


def within(ranges: Ranges, others: Ranges) -> Ranges:
    return without(ranges, without(ranges, others))
