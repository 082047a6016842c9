"""How a station's photos lie in its folder, on the device and at the fleet alike."""

import re
from array import array
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path

from edge.files import write_atomically

COLLECTION = "collection"
UNCERTAIN = "uncertain"
# Also holds the photos that were taken on request. Nothing is ever dropped from it.
LABELLED = "labelled"

# Milliseconds since 1970, and the view. Early releases noted no view.
NAME = r"[0-9]{13}(?:-[0-9a-f]{6})?"
BAND = r"[A-Za-z0-9_-]{1,64}"

_THUMBNAIL = re.compile(rf"\.({NAME})\.({BAND}(?:\+{BAND})*)\.thumbnail")
_CURRENT_VIEW = "current-view"


@dataclass(frozen=True)
class PhotoSet:
    """One photo of each band, and a hidden thumbnail of them all."""

    name: str
    shelf: Path
    # File names by band.
    files: dict[str, str]

    @property
    def thumbnail(self) -> str:
        return thumbnail_name(self.name, tuple(self.files))

    @property
    def taken(self) -> datetime:
        return datetime.fromtimestamp(stamp_of(self.name) / 1000, timezone.utc)

    @property
    def file_cells(self) -> dict[str, str]:
        """As a row of labels.csv has them."""
        several = len(self.files) > 1
        return {f"file_{b}".lower() if several else "file": f for b, f in self.files.items()}

    def looks(self) -> tuple[float, ...]:
        """Raises OSError."""
        return tuple(array("f", (self.shelf / self.thumbnail).read_bytes()))

    def contents(self) -> dict[str, bytes]:
        """By file name, for `shelve`. Raises OSError."""
        names = *self.files.values(), self.thumbnail
        return {name: (self.shelf / name).read_bytes() for name in names}


def set_name(stamp_ms: int, view: str) -> str:
    return f"{stamp_ms:013}-{view}".removesuffix("-")


def stamp_of(name: str) -> int:
    return int(name.partition("-")[0])


def view_of(name: str) -> str:
    return name.partition("-")[2]


def thumbnail_name(name: str, bands: tuple[str, ...]) -> str:
    return f".{name}.{'+'.join(bands)}.thumbnail"


def read_shelf(shelf: Path) -> dict[str, PhotoSet]:
    """The whole sets by name, oldest first."""
    try:
        listed = sorted(path.name for path in shelf.iterdir())
    except FileNotFoundError:
        return {}
    photos = {file[:-4]: file for file in listed if file.endswith((".jpg", ".png"))}
    sets = {}
    for match in filter(None, map(_THUMBNAIL.fullmatch, listed)):
        with suppress(KeyError):
            files = {band: photos[f"{match[1]}.{band}"] for band in match[2].split("+")}
            sets[match[1]] = PhotoSet(match[1], shelf, files)
    return sets


def shelve(shelf: Path, contents: dict[str, bytes]) -> None:
    """A set counts only once all of its files are there."""
    shelf.mkdir(parents=True, exist_ok=True)
    for name, content in contents.items():
        write_atomically(shelf / name, content)


def current_view(folder: Path) -> str:
    """Names the camera and region that the station has now. Empty if that is not known."""
    with suppress(FileNotFoundError):
        return (folder / _CURRENT_VIEW).read_text()
    return ""


def note_view(folder: Path, view: str) -> None:
    if view != current_view(folder):
        folder.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / _CURRENT_VIEW, view.encode())
