"""Fill labels and the 13 classes."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from edge.formats.typed import folded, looks_like_date
from edge.tasks.sample import Sample

NO_BIN = "no_bin"
OVERFILLED = "overfilled"
CLASSES = ("0", *(f"{low}-{low + 9}" for low in range(1, 100, 10)), OVERFILLED, NO_BIN)

# An overfilled bin is one more class on the same scale, so that `level_pct` has no gap.
MAX_LEVEL_PCT = 110.0

_NUMBER = r"(\d+(?:[.,]\d+)?)\s*%?"
_PERCENTAGES = re.compile(rf"{_NUMBER}(?:\s*(?:-|to)\s*{_NUMBER})?")
# A date whose format was then cleared: days since 1900.
_DAY_NUMBER = re.compile(r"[345]\d{4}")
_FRACTION = re.compile(r"0[.,]0*[1-9]\d*")
_DECIMAL_OVER_1 = re.compile(r"[1-9]\d*[.,]0*[1-9]\d*")


@dataclass(frozen=True)
class Span:
    """The levels that a label allows, in percent."""

    low: float
    high: float

    @property
    def middle(self) -> float:
        return (self.low + self.high) / 2

    @property
    def inner_low(self) -> float:
        """The low end, for finding its class: a label of 30-40 means the class 31-40 alone."""
        return min(self.low + 1, self.middle)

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
    word = re.sub("[ _-]", "", folded(text))
    if word in _WORDS:
        return _WORDS[word]
    if looks_like_date(text) or _DAY_NUMBER.fullmatch(text):
        raise sample.error(
            f"'{text}' is not a fill label; "
            "a spreadsheet makes a date of a range such as 1-10, so write it as 1 to 10"
        )
    match = _PERCENTAGES.fullmatch(folded(text))
    if not match:
        raise sample.error(f"{text[:80]!r} is not a fill label; {cure}")
    low, high = (float(end.replace(",", ".")) for end in (match[1], match[2] or match[1]))
    if high > 100:
        raise sample.error(f"'{text}' is over 100%; for a heap above the rim, use {OVERFILLED}")
    if low > high:
        raise sample.error(f"'{text}' runs backwards; put the lower level first")
    return Span(low, high)


def read_labels(samples: Sequence[Sample]) -> list[Span | None]:
    """Raises InputError, also for a 0.45 that may be a spreadsheet's 45%."""
    labels = [read_label(sample) for sample in samples]
    texts = [sample.cells["label"] for sample in samples]
    # Beside a 37.2, a 0.4 is a bin that is almost empty.
    if not any(map(_DECIMAL_OVER_1.fullmatch, texts)):
        for sample, text, label in zip(samples, texts, labels, strict=True):
            if label and _FRACTION.fullmatch(text):
                raise sample.error(
                    f"labels such as '{text}' look like fractions, which is how a spreadsheet "
                    f"holds percentages; write {100 * label.low:g}, or {text}% if that is meant"
                )
    return labels


def level_class(level_pct: float | None) -> str:
    """The class of a level, taken to the nearest whole percent."""
    if level_pct is None:
        return NO_BIN
    return CLASSES[math.ceil(math.floor(min(level_pct, MAX_LEVEL_PCT) + 0.5) / 10)]
