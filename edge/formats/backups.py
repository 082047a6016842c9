"""The index of a unit's backup, and the archive that restores it onto a spare.

`status` carries the index's hash as `fleet.backup`. The fleet fetches the index under the name
INDEX, and each file that it lacks under its hash.
"""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, model_validator

from edge.formats.model_zip import MEMBER_NAME
from edge.formats.signatures import Hex32, Message
from edge.formats.updates import ModelName, Part

# The sources of `fetch`. The second needs the device's consent, and counts against its ration.
FILES, PICTURES = "backup", "backup_pictures"
INDEX = "index"
# A `sort` model keeps a photo of its empty scene.
_PICTURE_PART = re.compile(r"arrays/empty_\d+\.npy")

Word = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")]


def _check_inside(path: str) -> str:
    if not path.isprintable() or any(step in ("", ".", "..") for step in path.split("/")):
        raise ValueError(f"{path[:80]!r} leaves its folder")
    return path


Inside = Annotated[str, AfterValidator(_check_inside)]


def is_picture(part: Part) -> bool:
    """Like any other photo, such a part of a model leaves its device only with consent."""
    return bool(_PICTURE_PART.fullmatch(part.name))


class File(Message):
    sha256: Hex32
    length: int = Field(ge=0)


class Model(Message):
    """A .perch file, as its members."""

    name: ModelName
    task: Word
    parts: tuple[Part, ...]

    @property
    def id(self) -> str:
        """The manifest holds the hash of every other part."""
        return next(part.sha256 for part in self.parts if part.name == "manifest.json")

    @property
    def label(self) -> str:
        """As records have it."""
        return f"{self.name}@{self.id[:6]}"

    @model_validator(mode="after")
    def _is_a_model(self) -> "Model":
        names = [part.name for part in self.parts]
        if "manifest.json" not in names or not all(map(MEMBER_NAME.fullmatch, names)):
            raise ValueError("these are not the parts of a model")
        return self


class StationBackup(Message):
    model: Model | None = None
    # By the key that names the file: `scale`, `lens`, `lens.BAND` or `align.BAND`.
    calibration: dict[Annotated[str, Field(pattern=r"^[\w.-]{1,80}$")], File] = Field(
        default_factory=dict
    )
    # By their path in the station's folder. Where both have a path, the picture says more.
    files: dict[Inside, File] = Field(default_factory=dict)
    pictures: dict[Inside, File] = Field(default_factory=dict)

    @property
    def parts(self) -> tuple[Part, ...]:
        return self.model.parts if self.model else ()


class Backup(Message):
    format: Literal[1]
    # device.yaml, without its comments, logins and stream addresses.
    settings: dict[str, Any]
    stations: dict[Word, StationBackup]
    registers: File | None = None

    def files(self) -> Iterator[File | Part]:
        """All but the pictures: a backup is whole once these are held."""
        for station in self.stations.values():
            yield from (part for part in station.parts if not is_picture(part))
            yield from (*station.calibration.values(), *station.files.values())
        if self.registers:
            yield self.registers

    def pictures(self) -> Iterator[File | Part]:
        for station in self.stations.values():
            yield from filter(is_picture, station.parts)
            yield from station.pictures.values()
