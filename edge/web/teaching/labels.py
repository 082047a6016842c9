"""From what a person entered to the cells of labels.csv. Every refusal is an InputError."""

import re
from collections.abc import Iterable, Mapping
from itertools import pairwise

from edge.errors import InputError

Cells = dict[str, str]

TASKS = ("fill", "size", "defect", "sort")
FILL_LABELS = ("0", *(f"{low}-{low + 9}" for low in range(1, 100, 10)), "overfilled", "no_bin")
# The class that every station of the task has, and what the page calls it.
STANDING_CLASS = {"defect": ("ok", "Good"), "sort": ("no_part", "No part")}
LABEL_HEADING = re.compile(r"label|d\d\d?|passing_[\d.]{1,13}")

_LONGEST_CLASS = 40
_NUMBER = re.compile(r"(\d{1,6}(?:[.,]\d{0,6})?|[.,]\d{1,6})\s*(%|mm)?", re.ASCII)


def fill_cells(label: str) -> Cells:
    if label not in FILL_LABELS:
        raise InputError(f"'{label[:40]}' is no level; choose one of {', '.join(FILL_LABELS)}")
    # A spreadsheet would make a date of 1-10.
    return {"label": label.replace("-", " to ")}


def class_cells(label: str, classes: Iterable[str]) -> Cells:
    """A class keeps the spelling that it first had."""
    label = " ".join(label.split())
    if not 0 < len(label) <= _LONGEST_CLASS or not label.isprintable():
        raise InputError(f"A class needs a name of 1 to {_LONGEST_CLASS} letters, digits or signs")
    return {"label": next((old for old in classes if old.casefold() == label.casefold()), label)}


def size_cells(sieves: Iterable[tuple[str, str]], sizes: Mapping[str, str]) -> Cells:
    """From pairs of aperture and percent passing, and from sizes by names such as d50."""
    cells = _sieve_cells(sieves) | _percentile_cells(sizes)
    if not cells:
        raise InputError("Enter what passed each sieve, or at least the d50")
    return cells


def _sieve_cells(sieves: Iterable[tuple[str, str]]) -> Cells:
    passing: dict[float, float] = {}
    for aperture, share in sieves:
        if not share.strip():
            continue
        if not aperture.strip():
            raise InputError(f"'{share[:20]}' has no sieve beside it; enter its aperture in mm")
        mm = _number(aperture, "A sieve's aperture", "mm")
        if mm == 0:
            raise InputError("Nothing passes the pan; leave out the sieve of 0 mm")
        if mm in passing:
            raise InputError(f"The {mm:g} mm sieve stands twice; remove one")
        passing[mm] = _number(share, f"What passed the {mm:g} mm sieve", "%")
        if passing[mm] > 100:
            raise InputError(f"{passing[mm]:g}% passed {mm:g} mm; enter percent, not grams")
    rising = sorted(passing.items())
    for (fine, less), (coarse, more) in pairwise(rising):
        if more < less:
            raise InputError(
                f"Less passed {coarse:g} mm ({more:g}%) than {fine:g} mm ({less:g}%); "
                "enter all that passed each sieve, not what stayed on it"
            )
    if rising and not rising[0][1] <= 50 <= rising[-1][1]:
        raise InputError(
            f"These sieves pass only {rising[0][1]:g}% to {rising[-1][1]:g}%; "
            "enter percent (0 to 100), with a sieve on each side of 50"
        )
    return {f"passing_{_plain(mm)}": _plain(share) for mm, share in rising}


def _percentile_cells(sizes: Mapping[str, str]) -> Cells:
    rising = sorted((name, _number(mm, name, "mm")) for name, mm in sizes.items() if mm.strip())
    if rising and rising[0][1] == 0:
        raise InputError(f"{rising[0][0]} is 0; enter a size in mm, or leave it empty")
    for (lower, less), (higher, more) in pairwise(rising):
        if more < less:
            raise InputError(f"{higher} is less than {lower}; were they swapped?")
    return {name: _plain(mm) for name, mm in rising}


def _number(text: str, what: str, unit: str) -> float:
    match = _NUMBER.fullmatch(text.strip())
    if not match or match[2] not in (None, unit):
        raise InputError(f"{what} is '{text[:20]}'; write a number in {unit}, such as 12.5 or 12,5")
    return float(match[1].replace(",", "."))


def _plain(number: float) -> str:
    """Never with an exponent."""
    return f"{number:f}".rstrip("0").rstrip(".")
