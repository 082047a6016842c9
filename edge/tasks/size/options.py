"""The keys of a size station."""

from typing import Annotated, Literal

from pydantic import Field

from edge.config.section import Seconds, Section

Basis = Literal["area", "volume", "count"]
Positive = Annotated[float, Field(gt=0)]

# The principal sizes of ISO 565.
_SIEVES_MM = (8, 11.2, 16, 22.4, 31.5, 45, 63, 90, 125)


class SizeOptions(Section):
    """Without a `basis`, the model's is used, or else area."""

    basis: Basis | None = None
    sieves_mm: Annotated[tuple[Positive, ...], Field(min_length=1, max_length=100)] = _SIEVES_MM
    window: Seconds = 600.0
    belt_speed_m_s: Annotated[Positive, Field(le=100)] | None = None
    # Which way the material crosses the region.
    belt_runs: Literal["horizontally", "vertically"] = "horizontally"
    oversize_mm: Positive | None = None
    wear_alarm_pct: Positive = 10.0
    baseline: Seconds = 8 * 3600.0
