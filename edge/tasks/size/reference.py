"""The true sizes that a row of a data set gives: percentiles, sieves, pieces or a mask."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

import numpy as np

from edge.formats.typed import looks_like_date, with_decimal_point
from edge.optics.frame import first_frame
from edge.tasks.sample import Sample
from edge.tasks.size.curve import REPORTED, Curve, curve_of_areas, particle_areas
from edge.tasks.size.options import Basis

Unit = Literal["mm", "px"]

_PERCENTILE = re.compile(r"d_?(0?[1-9]|[1-9]\d)(?:[_/]*[(\[]?mm[)\]]?)?")
_APERTURE = re.compile(r"passing_(\d{1,6}(?:\.\d+)?|\.\d+)(?:_?\(?mm\)?)?(?:_?[(\[]?%[)\]]?)?")
_NUMBER = re.compile(r"[+-]?(\d{1,12}(\.\d{0,30})?|\.\d{1,30})(e[+-]?\d\d?)?")
# From each column's numbers to square millimetres.
_PIECES: dict[str, Callable[[Curve], Curve]] = {
    "pieces_mm": lambda diameters: np.pi / 4 * diameters**2,
    "pieces_mm2": lambda areas: areas,
    "pieces_cm2": lambda areas: 100 * areas,
}


@dataclass(frozen=True)
class Reference:
    """Sizes by percentile. Sieves give millimetres, masks give pixels."""

    sizes: dict[int, float]
    unit: Unit
    # None for a mask whose photo has no scale.
    mm_per_unit: float | None = 1.0

    def only(self, percent: int) -> "Reference":
        return replace(self, sizes={p: size for p, size in self.sizes.items() if p == percent})


def read_references(samples: Sequence[Sample], basis: Basis) -> list[Reference]:
    """References that one calibration can be fitted to. Raises InputError."""
    references = [read_reference(sample, basis) for sample in samples]
    for sample, reference in zip(samples, references, strict=True):
        if reference.unit != references[0].unit:
            raise sample.error("the set mixes sieve results and masks; train on one kind")
    return references


def read_reference(sample: Sample, basis: Basis) -> Reference:
    """`basis` weighs measured pieces and the particles of a mask. Raises InputError."""
    if sizes := _from_pieces(sample, basis) | _from_passing(sample) | _from_percentiles(sample):
        return Reference(sizes, "mm")
    if sample.read_mask is None:
        raise sample.error(
            "has no size; add a column such as d50 (mm), passing_8 (%), pieces_mm or mask"
        )
    mask, frame = sample.read_mask(), first_frame(sample.read_frames())
    if mask.shape[::-1] != frame.size:
        raise sample.error("its mask and its photo differ in size; save both at the same size")
    areas = particle_areas(mask)
    if len(areas) < 2:
        raise sample.error(
            "its mask shows fewer than two particles; give each particle an integer of its own"
        )
    return Reference(_percentiles_of(areas, basis), "px", frame.mm_per_px)


def sieves_of(samples: Sequence[Sample]) -> list[float]:
    """The apertures of the `passing_<mm>` columns."""
    sieves = {mm for sample in samples for mm in _rising_columns(sample, _APERTURE, "%")}
    return sorted(sieves - {0})


def _percentiles_of(areas: Curve, basis: Basis) -> dict[int, float]:
    curve = curve_of_areas(areas, basis)
    return {percent: float(curve[percent]) for percent in REPORTED}


def _from_pieces(sample: Sample, basis: Basis) -> dict[int, float]:
    """Pieces that were measured one by one, with spaces or semicolons between them."""
    for name, to_area in _PIECES.items():
        if name in sample.cells:
            words = re.split(r"(?:[\s;]|,\s)+", sample.cells[name].strip(" ;"))
            unit = name.removeprefix("pieces_")
            sizes = np.array([_number(sample, name, word, unit) for word in words])
            if len(sizes) < 2 or sizes.min() <= 0:
                raise sample.error(f"{name} needs two or more sizes above 0, such as 12.5 30 18")
            return _percentiles_of(to_area(sizes), basis)
    return {}


def _from_percentiles(sample: Sample) -> dict[int, float]:
    columns = _rising_columns(sample, _PERCENTILE, "mm")
    if any(size <= 0 for size in columns.values()):
        raise sample.error("a size is not above 0; correct it, or leave its cell empty")
    return {int(percent): size for percent, size in columns.items()}


def _from_passing(sample: Sample) -> dict[int, float]:
    columns = _rising_columns(sample, _APERTURE, "%")
    # The pan, with no aperture, has no place on a logarithmic axis.
    columns.pop(0, None)
    if not columns:
        return {}
    passing = list(columns.values())
    if passing[0] < 0 or passing[-1] > 100:
        raise sample.error("a percent passing is outside 0 to 100; correct it")
    # Beyond the finest and the coarsest sieve the analysis says nothing.
    known = [percent for percent in REPORTED if passing[0] <= percent <= passing[-1]]
    if not known:
        raise sample.error(
            f"its sieves pass only {passing[0]:g}% to {passing[-1]:g}%; "
            "give percent (0 to 100), with a sieve on each side of 50"
        )
    sizes = np.exp(np.interp(known, passing, np.log(list(columns))))
    return dict(zip(known, sizes.tolist(), strict=True))


def _rising_columns(sample: Sample, heading: re.Pattern[str], unit: str) -> dict[float, float]:
    """The cells under matching headings, in the order of the number in the heading."""
    columns = sorted(
        (float(match[1]), _number(sample, name, sample.cells[name], unit), name)
        for name in sample.cells
        if (match := heading.fullmatch(name))
    )
    for (key, value, name), (next_key, next_value, next_name) in pairwise(columns):
        if next_key == key:
            raise sample.error(f"{name} and {next_name} are the same column; remove one")
        if next_value < value:
            raise sample.error(
                f"{next_name} is less than {name}; give what passes, not what is retained"
            )
    return {key: value for key, value, _ in columns}


def _number(sample: Sample, name: str, text: str, unit: str) -> float:
    try:
        digits = with_decimal_point(text.lower().removesuffix(unit).strip())
    except ValueError as error:
        raise sample.error(f"{name}: {error}") from None
    if _NUMBER.fullmatch(digits):
        return float(digits)
    if looks_like_date(text):
        raise sample.error(
            f"{name} is '{text}'; a spreadsheet that expects 1,5 makes a date of 1.5, "
            "so type the number again with its own decimal sign"
        )
    raise sample.error(f"{name} is {text[:80]!r}; write a number in {unit}, such as 12.5")
