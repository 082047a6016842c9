"""What a station sees of its camera's frames, and whether that can be trusted."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

from pydantic import Field

from edge.cameras.protocol import CameraSettings
from edge.config.section import Section
from edge.formats.records import Status, Values
from edge.optics.frame import Frames
from edge.optics.geometry import Geometry, Region
from edge.tasks.instrument import Instrument


class ViewSettings(Section):
    """The keys of a station that say what it sees."""

    COMMANDS: ClassVar[tuple[str, ...]] = ()

    region: Region | None = None
    mm_per_px: float | None = Field(None, gt=0)

    @property
    def geometry(self) -> Geometry:
        return Geometry(self.region, self.mm_per_px)


@dataclass(frozen=True)
class Sight:
    """An `invalid` sight is not measured, and an `uncertain` one makes the reading so."""

    frames: Frames
    status: Status = "ok"
    reason: str | None = None
    values: Values = field(default_factory=dict)


class View:
    """`folder` is the station's own, for what must outlast a restart. It may not exist yet."""

    def __init__(self, settings: ViewSettings, camera: CameraSettings, folder: Path) -> None:
        self._geometry = settings.geometry
        # Each is given the command and fresh frames. Its answer is recorded as an event.
        self.commands: Mapping[str, Callable[[Values, Frames, Instrument], Values]] = {}

    def look(self, frames: Frames, instrument: Instrument) -> Sight:
        """Raises InputError if the region is not inside the frames."""
        return Sight({band: self._geometry.apply(frame) for band, frame in frames.items()})
