"""The keys that a fill station adds."""

from pydantic import Field, model_validator

from edge.config.section import Section
from edge.tasks.fill.levels import MAX_LEVEL_PCT


class FillOptions(Section):
    nearly_full_pct: float = Field(default=80, gt=0, le=MAX_LEVEL_PCT)
    full_pct: float = Field(default=95, gt=0, le=MAX_LEVEL_PCT)
    # An alarm clears this many points lower.
    hysteresis_pct: float = Field(default=10, ge=0, le=100)
    capacity_m3: float | None = Field(default=None, gt=0, le=1e6)
    density_kg_m3: float | None = Field(default=None, gt=0, le=25_000)

    @model_validator(mode="after")
    def _mass_needs_a_volume(self) -> "FillOptions":
        if self.density_kg_m3 and not self.capacity_m3:
            raise ValueError("density_kg_m3 gives a mass only with capacity_m3; add that key")
        return self
