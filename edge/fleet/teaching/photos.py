"""The fleet's copy of one station's photos, in the layout that the device uses."""

import json
import shutil
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from threading import Event

from pydantic import BaseModel, TypeAdapter, ValidationError

from edge import clock
from edge.config.section import Name
from edge.errors import InputError, PerchError
from edge.files import write_atomically
from edge.fleet.backups.succession import lineage
from edge.fleet.context import Fleet
from edge.fleet.fetching import fetch
from edge.fleet.orders import order
from edge.fleet.unit import Unit
from edge.formats.signatures import RefusedError, parse
from edge.web.teaching.album import Album
from edge.web.teaching.labels import Cells
from edge.web.teaching.offers import MOST_HELD, PHOTOS, SNAPSHOT, Offer, Offered
from edge.web.teaching.shelves import LABELLED, PhotoSet, note_view, shelve, view_of

MOST_PHOTO_BYTES = 50_000_000

_MOST_THUMBNAIL_BYTES = 30_000
# Of one station. Nothing more is fetched until some are labelled, or found unusable.
_MOST_BYTES = 2_000_000_000
_MOST_WAITING = 400
_LEAST_FREE_BYTES = 1_000_000_000
_SEEN_LABELS = "unit-labels.json"
_NAMES = TypeAdapter(list[Name])


class Visit(BaseModel):
    """What came of last asking the device."""

    at: float = 0
    # From its status: the newest photo that it had when all that was worth it had come.
    newest: str | None = None
    offer: Offer = Offer()
    problem: str | None = None


@dataclass(frozen=True)
class StationPhotos:
    fleet: Fleet
    unit: Unit
    station: str

    def __post_init__(self) -> None:
        # They become a path, and a station's name is whatever its device says.
        try:
            _NAMES.validate_python([*self.unit, self.station])
        except ValidationError:
            raise InputError("that is not the name of a unit's station") from None

    @cached_property
    def folder(self) -> Path:
        """A spare goes on with the photos and labels of the unit that it replaced."""
        if self.fleet.home is None:
            raise InputError("photos need the fleet's keys; run 'perch fleet init', give --home")
        root = self.fleet.home.private / "teaching"
        with self.fleet.engine.connect() as connection:
            folders = [root.joinpath(*u, self.station) for u in lineage(connection, self.unit)]
        return next(filter(Path.exists, reversed(folders)), folders[0])

    @property
    def last_visit(self) -> Visit:
        with suppress(OSError, ValidationError):
            return Visit.model_validate_json((self.folder / "visit.json").read_bytes())
        return Visit()

    @property
    def seen_labels(self) -> dict[str, Cells]:
        """By photo, the label that the unit was last seen to have."""
        file = self.folder / _SEEN_LABELS
        return json.loads(file.read_bytes()) if file.exists() else {}

    def note_seen_labels(self, labels: dict[str, Cells]) -> None:
        write_atomically(self.folder / _SEEN_LABELS, json.dumps(self.seen_labels | labels).encode())

    def visit(self, task: str, newest: str | None, stopping: Event) -> None:
        """Fetch what the device suggests, best first. A problem is noted, and not raised."""
        visit = self.last_visit.model_copy(update={"at": clock.now().unix_s, "problem": None})
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            held = sorted(Album(self.folder).sets)[-MOST_HELD:]
            inquiry = {"station": self.station, "held": held}
            offer = parse(Offer, order(self.fleet, self.unit, PHOTOS, inquiry))
            visit.offer = offer.model_copy(update={"sets": ()})
            self._note(visit)
            note_view(self.folder, offer.view)
            for offered in offer.sets:
                if stopping.is_set():
                    return
                self._take(offered, task)
            visit.newest = newest
        except (PerchError, OSError) as error:
            visit.problem = str(error)
        self._note(visit)

    def snapshot(self) -> PhotoSet:
        """Have the region photographed, for `read`. Raises PerchError."""
        answer = order(self.fleet, self.unit, SNAPSHOT, {"station": self.station})
        return parse(Offered, {**answer, "shelf": LABELLED}).on_shelf(self.folder)

    def keep_snapshot(self) -> str:
        photos = self.snapshot()
        self._shelve(photos)
        note_view(self.folder, view_of(photos.name))
        return photos.name

    def read(self, file: str, most_bytes: int = MOST_PHOTO_BYTES) -> bytes:
        return fetch(self.fleet, self.unit, PHOTOS, f"{self.station}/{file}", most_bytes)

    def _take(self, offered: Offered, task: str) -> None:
        album = Album(self.folder)
        if offered.name in album.sets:
            return
        self._check_room(album)
        try:
            self._shelve(offered.on_shelf(self.folder))
        except RefusedError as error:
            if error.reason == "gone":
                return
            raise
        if offered.label:
            Album(self.folder).label(task, offered.name, offered.label)
            self.note_seen_labels({offered.name: offered.label})

    def _shelve(self, photos: PhotoSet) -> None:
        contents = {file: self.read(file) for file in photos.files.values()}
        contents[photos.thumbnail] = self.read(photos.thumbnail, _MOST_THUMBNAIL_BYTES)
        shelve(photos.shelf, contents)

    def _check_room(self, album: Album) -> None:
        if len(waiting := album.unlabelled()) >= _MOST_WAITING:
            raise PerchError(f"{len(waiting)} photos wait already; label some, and more will come")
        used = sum(
            (p.shelf / f).stat().st_size for p in album.sets.values() for f in p.files.values()
        )
        if used >= _MOST_BYTES or shutil.disk_usage(self.folder).free < _LEAST_FREE_BYTES:
            raise PerchError(f"there is no room for more photos in {self.folder}")

    def _note(self, visit: Visit) -> None:
        write_atomically(self.folder / "visit.json", visit.model_dump_json().encode())
