"""How many targets a rollout may start, and when it must halt. Touches no database and no clock.

A wave is a number of places, and not a list of units. Any unit that is online can take a place, so
one that is offline neither holds a wave up nor counts towards it.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from edge.errors import InputError

DEFAULT_WAVES = "1,10%,50%"


def parse_waves(text: str, targets: int) -> list[int]:
    """How many targets each wave has reached at its end. The last reaches all."""
    ends = {targets}
    for item in text.split(","):
        match = re.fullmatch(r"\s*(\d{1,9})\s*(%?)\s*", item)
        if not match or int(match[1]) == 0 or (match[2] and int(match[1]) > 100):
            raise InputError(
                f"waves: '{item}' is no count or percentage; write them as {DEFAULT_WAVES}"
            )
        size = int(match[1])
        ends.add(min(targets, math.ceil(targets * size / 100) if match[2] else size))
    return sorted(ends)


@dataclass(frozen=True)
class Tally:
    waiting: int = 0
    under_way: int = 0
    # Under way for so long that they have given up their place.
    stalled: int = 0
    succeeded: int = 0
    # Since the rollout was last resumed.
    failed: int = 0


@dataclass(frozen=True)
class Verdict:
    wave: int
    places: int = 0
    halt: bool = False
    finished: bool = False


def judge(ends: Sequence[int], tally: Tally, tolerate_pct: float) -> Verdict:
    """Only successes end a wave: the place of a failure that is tolerated goes to another."""
    wave = min(len(ends), 1 + sum(tally.succeeded >= end for end in ends))
    if tally.failed * 100 > tolerate_pct * (tally.failed + tally.succeeded + tally.under_way):
        return Verdict(wave, halt=True)
    places = max(0, ends[wave - 1] - tally.succeeded - tally.under_way)
    return Verdict(wave, places, finished=not (tally.waiting or tally.under_way or tally.stalled))
