"""A station's photos and their labels. Labels live in an ordinary data set, `labelled`."""

from functools import cached_property
from pathlib import Path
from threading import Lock

from edge.errors import InputError
from edge.files import write_atomically
from edge.formats.spreadsheet import csv_pieces
from edge.formats.table import is_file_heading, read_table
from edge.web.teaching.groups import OUR_GROUP, find_groups
from edge.web.teaching.labels import LABEL_HEADING, Cells
from edge.web.teaching.ordering import best_first
from edge.web.teaching.shelves import (
    COLLECTION,
    LABELLED,
    UNCERTAIN,
    PhotoSet,
    current_view,
    read_shelf,
    shelve,
    view_of,
)

_writing = Lock()


class Album:
    """Reads the station's `folder` once, so make one for each request. Raises InputError."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.table = folder / LABELLED / "labels.csv"
        self._shelf = self.table.parent

    @cached_property
    def sets(self) -> dict[str, PhotoSet]:
        shelves = (read_shelf(self.folder / name) for name in (COLLECTION, UNCERTAIN, LABELLED))
        return {name: each for shelf in shelves for name, each in shelf.items()}

    @cached_property
    def rows(self) -> list[Cells]:
        """All of labels.csv, also what a person has added to it."""
        return [row.cells for row in read_table(self.table)[1]] if self.table.exists() else []

    @property
    def labels(self) -> dict[str, Cells]:
        """By the name of the set, in the order of labelling."""
        labelled = ((self.name_in(row), _label_in(row)) for row in self.rows)
        return {name: cells for name, cells in labelled if name and cells}

    @property
    def lessons(self) -> list[Cells]:
        """The rows to train or score on."""
        return [
            row
            for row in self.rows
            if not (name := self.name_in(row)) or (_label_in(row) and self.is_current(name))
        ]

    def find(self, name: str) -> PhotoSet:
        if name not in self.sets:
            raise InputError("That photo has made room for a newer one; go on with the next")
        return self.sets[name]

    def name_in(self, row: Cells) -> str | None:
        """None for a photo that the station did not take."""
        file = next((cell for heading, cell in row.items() if is_file_heading(heading)), "")
        known = self.sets.get(file.partition(".")[0])
        return known.name if known and file in known.files.values() else None

    def is_current(self, name: str) -> bool:
        """Whether it shows what the station sees now, and not an earlier region or camera."""
        return self._view in ("", view_of(name)) or view_of(name) in self._accepted_views

    def unlabelled(self) -> list[PhotoSet]:
        """Of any view."""
        done = self.labels.keys() | self._marked("discarded")
        return [each for name, each in self.sets.items() if name not in done]

    def waiting(self) -> list[PhotoSet]:
        """Best first: what was taken on request, what the model doubted, and then the rest."""
        pool = [each for each in self.unlabelled() if self.is_current(each.name)]
        known = [self.sets[name] for name in self.labels if self.is_current(name)]
        order = [each for each in reversed(pool) if each.shelf.name == LABELLED]
        for shelf in (UNCERTAIN, COLLECTION):
            order += best_first([each for each in pool if each.shelf.name == shelf], known)
        return order

    def label(self, task: str, name: str, cells: Cells) -> None:
        """With no cells, the photo waits again."""
        with _writing:
            self.__dict__.pop("rows", None)
            photos = self.find(name)
            if cells and photos.shelf != self._shelf:
                shelve(self._shelf, photos.contents())
            old = next((row for row in self.rows if self.name_in(row) == name), {})
            self.rows = [row for row in self.rows if row is not old]
            if cells:
                others = {key: cell for key, cell in old.items() if key not in _label_in(old)}
                self.rows.append(photos.file_cells | cells | others)
            self._regroup(task)
            if self.rows:
                write_atomically(self.table, _table_bytes(self.rows))
            else:
                self.table.unlink(missing_ok=True)
            self._mark(name, "discarded").unlink(missing_ok=True)

    def discard(self, task: str, name: str) -> None:
        """It is not offered again, unless `label` brings it back."""
        self.label(task, name, {})
        shelve(self._shelf, {self._mark(name, "discarded").name: b""})

    def accept_earlier_views(self) -> None:
        """For a region that was only nudged, or a camera that was swapped for its like."""
        earlier = {view_of(name) for name in self.sets} - {""}
        marks = (self._mark(f"{view}-as-{self._view}", "accepted") for view in earlier)
        shelve(self._shelf, {mark.name: b"" for mark in marks})

    def write_lessons(self, table: Path) -> int:
        """A table of `lessons` that can lie anywhere. Returns their number."""
        shelf = self._shelf.absolute()
        rows = [
            {k: str(shelf / v) if is_file_heading(k) or k == "mask" else v for k, v in row.items()}
            for row in self.lessons
        ]
        write_atomically(table, _table_bytes(rows))
        return len(rows)

    @cached_property
    def _view(self) -> str:
        return current_view(self.folder)

    @cached_property
    def _accepted_views(self) -> set[str]:
        pairs = (mark.split("-as-") for mark in self._marked("accepted"))
        return {"", *(earlier for earlier, view in pairs if view == self._view)}

    def _mark(self, name: str, what: str) -> Path:
        return self._shelf / f".{name}.{what}"

    def _marked(self, what: str) -> set[str]:
        return {path.name.split(".")[1] for path in self._shelf.glob(f".*.{what}")}

    def _regroup(self, task: str) -> None:
        groups = find_groups(task, self.labels, self.sets)
        for row in self.rows:
            ours = "group" not in row or OUR_GROUP.fullmatch(row["group"])
            if ours and (group := groups.get(self.name_in(row) or "")):
                row["group"] = group


def _label_in(row: Cells) -> Cells:
    return {heading: cell for heading, cell in row.items() if LABEL_HEADING.fullmatch(heading)}


def _table_bytes(rows: list[Cells]) -> bytes:
    return b"".join(csv_pieces(lambda: rows))
