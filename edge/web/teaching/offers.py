"""Photos on their way from a device to the fleet. All of it needs `fleet.upload_photos`.

The order `photos`, with an Inquiry, is answered with an Offer, and `snapshot`, with a `station`,
with an Offered. Their files are fetched from the source PHOTOS, as "STATION/FILE", and a reading's
`photo` from EVIDENCE. Under `fleet.photos` in `status`, each station names its newest photo.
"""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from edge.formats.signatures import Message
from edge.web.teaching.labels import LABEL_HEADING
from edge.web.teaching.shelves import BAND, NAME, PhotoSet

PHOTOS, SNAPSHOT, EVIDENCE = "photos", "snapshot", "evidence"
# So many names, and so many sets, fit one message.
MOST_HELD = 1000
MOST_OFFERED = 100

SetName = Annotated[str, Field(pattern=f"^{NAME}$")]


class Inquiry(Message):
    station: str
    held: Annotated[frozenset[SetName], Field(max_length=MOST_HELD)]


class Offered(Message):
    """The fleet makes paths of these, and a device may be stolen: so each has its pattern."""

    name: SetName
    shelf: Literal["collection", "uncertain", "labelled"]
    suffixes: dict[Annotated[str, Field(pattern=f"^{BAND}$")], Literal[".jpg", ".png"]] = Field(
        min_length=1, max_length=16
    )
    # Where it was labelled on the device.
    label: dict[
        Annotated[str, Field(pattern=f"^({LABEL_HEADING.pattern})$")],
        Annotated[str, Field(pattern=r"^[^\x00-\x1f]{1,200}$")],
    ] = Field(default_factory=dict)

    def on_shelf(self, folder: Path) -> PhotoSet:
        files = {band: f"{self.name}.{band}{suffix}" for band, suffix in self.suffixes.items()}
        return PhotoSet(self.name, folder / self.shelf, files)


class Offer(Message):
    view: Annotated[str, Field(pattern="^([0-9a-f]{6})?$")] = ""
    flags: tuple[Annotated[str, Field(pattern=r"^--(method|basis)=[\w-]{1,40}$")], ...] = ()
    sieves_mm: Annotated[tuple[float, ...], Field(max_length=100)] = ()
    # Best first.
    sets: Annotated[tuple[Offered, ...], Field(max_length=MOST_OFFERED)] = ()
