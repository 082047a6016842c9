"""The keys of a station that say what it sees."""

from typing import Annotated, Any, ClassVar

from pydantic import BeforeValidator, Field, model_validator

from edge.config.section import Name, Section, wrong_keys
from edge.optics.calibration import AlignmentFile, LensFile, ScaleFile
from edge.optics.frame import MAIN
from edge.optics.geometry import Geometry, Region

CONFIRM = "confirm"


def _by_band(given: Any) -> Any:
    return given if isinstance(given, dict) else {MAIN: given}


class ViewSettings(Section):
    COMMANDS: ClassVar[tuple[str, ...]] = (CONFIRM,)

    region: Region | None = None
    mm_per_px: float | None = Field(None, gt=0)
    lens: Annotated[dict[Name, LensFile], BeforeValidator(_by_band)] = Field(default_factory=dict)
    scale: ScaleFile | None = None
    align: dict[Name, AlignmentFile] = Field(default_factory=dict)
    belt_speed_m_s: float | None = Field(None, gt=0, le=100)

    @property
    def geometry(self) -> Geometry:
        return Geometry(self.region, self.mm_per_px, self.lens, self.scale, self.align)

    @model_validator(mode="after")
    def _has_one_scale(self) -> "ViewSettings":
        if self.scale is not None and self.mm_per_px is not None:
            raise wrong_keys([(("mm_per_px",), "the file in 'scale' sets it; remove one of them")])
        return self
