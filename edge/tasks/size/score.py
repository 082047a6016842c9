"""How far measured sizes lie from the true ones."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any

from edge.tasks.protocol import Comparison, Measurement
from edge.tasks.sample import Sample
from edge.tasks.size.curve import REPORTED
from edge.tasks.size.reference import read_reference

Sizes = Mapping[int, float]


def score(samples: Sequence[Sample], measurements: Sequence[Measurement]) -> dict[str, Any]:
    return mean_errors(
        (_found_mm(measured), _true_mm(sample, measured))
        for sample, measured in zip(samples, measurements, strict=True)
    )


def compare(sample: Sample, measured: Measurement) -> Comparison:
    """By d50, or by the nearest percentile that the sample gives."""
    found, true = _found_mm(measured), _true_mm(sample, measured)
    percent = min(found.keys() & true.keys(), key=lambda percent: abs(percent - 50))
    return Comparison(
        truth=f"d{percent} {true[percent]:.3g} mm",
        found=f"d{percent} {found[percent]:.3g} mm" if found[percent] else "no particles",
        miss=100 * abs(found[percent] / true[percent] - 1),
    )


def mean_errors(measured_and_true: Iterable[tuple[Sizes, Sizes]]) -> dict[str, float]:
    """The mean absolute error of each percentile that both know, in percent of the true size."""
    errors = defaultdict(list)
    for measured, true in measured_and_true:
        for percent in measured.keys() & true.keys():
            errors[percent].append(100 * abs(measured[percent] / true[percent] - 1))
    return {f"d{p}_error_pct": round(fmean(errors[p]), 2) for p in sorted(errors)}


def _found_mm(measured: Measurement) -> Sizes:
    """Finding no particles counts as wholly wrong."""
    return {percent: measured.values[f"d{percent}_mm"] or 0 for percent in REPORTED}


def _true_mm(sample: Sample, measured: Measurement) -> Sizes:
    reference = read_reference(sample, measured.values["basis"])
    if reference.sizes.keys().isdisjoint(REPORTED):
        raise sample.error("has none of the percentiles that readings hold; add one, such as d50")
    scale = reference.mm_per_unit
    if scale is None:
        raise sample.error("its mask is in pixels and the model gives mm; give --mm-per-px")
    return {percent: size * scale for percent, size in reference.sizes.items()}
