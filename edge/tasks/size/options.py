"""The keys of a size station."""

from typing import Annotated, Literal

from pydantic import Field

from edge.config.section import Section

Basis = Literal["area", "volume", "count"]

# The principal sizes of ISO 565.
_SIEVES_MM = (8, 11.2, 16, 22.4, 31.5, 45, 63, 90, 125)


class SizeOptions(Section):
    """Without a `basis`, the model's is used, or else area."""

    basis: Basis | None = None
    sieves_mm: Annotated[
        tuple[Annotated[float, Field(gt=0)], ...], Field(min_length=1, max_length=100)
    ] = _SIEVES_MM
