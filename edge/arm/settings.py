"""The section `arm` of device.yaml. Lengths are mm, in the arm's own frame."""

import math
from collections.abc import Iterator, Mapping
from importlib.util import find_spec
from typing import Annotated, ClassVar
from urllib.parse import urlsplit

import cv2
import numpy as np
from pydantic import AfterValidator, Field, model_validator

from edge.config.section import Keys, Name, Seconds, Section, unknown, wrong_keys
from edge.errors import InputError
from edge.station.service import Device, Service, ServiceSettings
from edge.station.settings import StationSettings
from edge.tasks.sort.labels import NO_PART, UNKNOWN

CLEAR_ARM = "clear_arm"
ARM_STATUS = "arm_status"

Millimetres = Annotated[float, Field(ge=-100_000, le=100_000)]
Point = tuple[Millimetres, Millimetres]


def _check_port(port: str) -> str:
    url = urlsplit(port)
    if not port.startswith("/") and not (port.startswith("tcp://") and url.hostname and url.port):
        raise ValueError(f"'{port}' is no port; write a path, as /dev/rfcomm0, or tcp://HOST:PORT")
    return port


class Lookout(Section):
    """A station that looks straight down, and where its picture lies in the arm's frame."""

    station: Name
    # Under the top left corner of the station's region.
    origin_mm: Point
    # From the arm's x axis to the picture's top edge, anticlockwise from above.
    turn_deg: float = Field(0, ge=-360, le=360)

    def to_arm(self, x_mm: float, y_mm: float) -> Point:
        # A picture's y runs down, and the arm's frame is right-handed with z up.
        cos, sin = math.cos(math.radians(self.turn_deg)), math.sin(math.radians(self.turn_deg))
        x, y = self.origin_mm
        return round(x + x_mm * cos + y_mm * sin, 1), round(y + x_mm * sin - y_mm * cos, 1)


class ArmSettings(ServiceSettings):
    COMMANDS: ClassVar[tuple[str, ...]] = (CLEAR_ARM, ARM_STATUS)

    port: Annotated[str, AfterValidator(_check_port)]
    baud: int = Field(115_200, ge=1200, le=4_000_000)
    work_area_mm: tuple[Point, ...] = Field(min_length=3)
    parts: Lookout
    trays: Lookout | None = None
    # By a part's label: a fixed place, or the label of a tray that `trays` looks for.
    places_mm: dict[str, Point] = Field(default_factory=dict)
    places_by_sight: dict[str, str] = Field(default_factory=dict)
    reject_mm: Point
    place_radius_mm: float = Field(40, gt=0)
    min_confidence: float = Field(0.8, ge=0, le=1)
    max_age: Seconds = 3.0
    settle: Seconds = 0.5
    answer_timeout: Seconds = 1.0
    pick_timeout: Seconds = 60.0

    def reaches(self, point: Point) -> bool:
        return cv2.pointPolygonTest(np.array(self.work_area_mm, np.float32), point, False) >= 0

    @model_validator(mode="after")
    def _places_can_be_served(self) -> "ArmSettings":
        fixed: dict[Keys, Point] = {("places_mm", k): at for k, at in self.places_mm.items()}
        problems = [
            (keys, "is outside work_area_mm; move it inside")
            for keys, point in {**fixed, ("reject_mm",): self.reject_mm}.items()
            if not self.reaches(point)
        ]
        problems += [
            (("places_by_sight", label), "is in places_mm too; keep one of the two")
            for label in self.places_by_sight.keys() & self.places_mm.keys()
        ]
        problems += [
            ((key, label), "is no kind of part; strangers go to reject_mm")
            for key in ("places_mm", "places_by_sight")
            for label in getattr(self, key).keys() & {UNKNOWN, NO_PART}
        ]
        if self.places_by_sight and self.trays is None:
            problems.append((("places_by_sight",), "needs 'trays', the station that sees them"))
        if problems:
            raise wrong_keys(problems)
        return self

    def conflicts(self, stations: Mapping[str, StationSettings]) -> Iterator[tuple[Keys, str]]:
        sorting = [name for name, station in stations.items() if station.task == "sort"]
        for key, lookout in (("parts", self.parts), ("trays", self.trays)):
            if lookout and lookout.station not in sorting:
                yield (key, "station"), unknown("sort station", lookout.station, sorting)
        if self.trays and self.trays.station == self.parts.station:
            yield ("trays", "station"), "looks for parts already; give the trays their own"

    def build(self, device: Device) -> Service:
        if find_spec("serial") is None:
            raise InputError("the arm needs pyserial: pip install 'perch-edge[arm]'")
        from edge.arm.service import ArmService

        return ArmService(self, device.store)
