"""Fill labels and the 13 classes."""

import math
import re
from dataclasses import dataclass

from edge.tasks.sample import Sample

NO_BIN = "no_bin"
OVERFILLED = "overfilled"
CLASSES = ("0", *(f"{low}-{low + 9}" for low in range(1, 100, 10)), OVERFILLED, NO_BIN)

# An overfilled bin is one more class on the same scale, so that `level_pct` has no gap.
MAX_LEVEL_PCT = 110.0

_NUMBER = r"(\d+(?:[.,]\d+)?)\s*%?"
_PERCENTAGES = re.compile(rf"{_NUMBER}(?:\s*(?:[-\N{{EN DASH}}]|to)\s*{_NUMBER})?")
# Such as 10-Jan, Nov-20, 01. Okt and 1/10/2027.
_DATE = re.compile(r"\d+[-. ]+[^\W\d]{3}\.?|[^\W\d]{3}[-. ]+\d+|\d+[-./]\w+[-./]\d+")


@dataclass(frozen=True)
class Span:
    """The levels that a label allows, in percent."""

    low: float
    high: float

    @property
    def middle(self) -> float:
        return (self.low + self.high) / 2

    def distance(self, level_pct: float) -> float:
        return max(self.low - level_pct, level_pct - self.high, 0)


OVER_THE_RIM = Span(101, MAX_LEVEL_PCT)

_WORDS = {"nobin": None, "empty": Span(0, 0), OVERFILLED: OVER_THE_RIM}


def read_label(sample: Sample) -> Span | None:
    """None for `no_bin`. Raises InputError."""
    cure = f"use a percentage (35), a range (31-40), {OVERFILLED} or {NO_BIN}"
    if "label" not in sample.cells:
        raise sample.error(f"has no label; delete the row, or {cure}")
    text = sample.cells["label"].strip()
    word = re.sub("[ _-]", "", text.lower())
    if word in _WORDS:
        return _WORDS[word]
    match = _PERCENTAGES.fullmatch(text.lower())
    if not match:
        if _DATE.fullmatch(text):
            cure = "a spreadsheet makes a date of a range such as 1-10, so write it as 1 to 10"
        raise sample.error(f"'{text}' is not a fill label; {cure}")
    low, high = (float(end.replace(",", ".")) for end in (match[1], match[2] or match[1]))
    if high > 100:
        raise sample.error(f"'{text}' is over 100%; for a heap above the rim, use {OVERFILLED}")
    if low > high:
        raise sample.error(f"'{text}' runs backwards; put the lower level first")
    return Span(low, high)


def level_class(level_pct: float | None) -> str:
    """The class of a level, taken to the nearest whole percent."""
    if level_pct is None:
        return NO_BIN
    return CLASSES[math.ceil(math.floor(min(level_pct, MAX_LEVEL_PCT) + 0.5) / 10)]
