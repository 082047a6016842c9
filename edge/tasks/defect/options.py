"""The keys of a defect station."""

from pydantic import Field

from edge.config.section import Section


class DefectOptions(Section):
    # The rate is taken over this many verdicts.
    rate_window: int = Field(default=50, ge=1, le=1000)
    max_defect_rate_pct: float = Field(default=20, gt=0, le=100)
    # For training: more tiles see smaller defects, and each costs a pass of the backbone.
    most_tiles: int = Field(default=6, ge=1, le=48)
