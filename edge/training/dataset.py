"""Data sets: a folder with labels.csv, or with one sub-folder a label."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path

from edge.errors import InputError
from edge.formats.table import SAVE_AS_CSV, WORKBOOK_SUFFIXES, Row, is_file_heading, read_table
from edge.formats.typed import folded, with_slashes
from edge.optics.frame import MAIN, Frames, Pixels, stands_in
from edge.optics.geometry import Geometry
from edge.optics.photos import list_photos, read_mask, read_photo
from edge.tasks.sample import Sample

_WHOLE_PHOTO = Geometry()
# Windows hides extensions, so that Excel and Notepad add theirs to the one that was typed.
_TABLE_NAMES = ("labels.csv", "labels.csv.csv", "labels.csv.txt")
_MOST_FOLDERS = 100

# From a path as a table gives it to the file. Raises InputError.
Locate = Callable[[str], Path]


def read_dataset(
    folder: Path, geometry: Geometry = _WHOLE_PHOTO, bands: Sequence[str] | None = None
) -> list[Sample]:
    """The labelled samples of a folder, or of a table named directly. Raises InputError."""
    if table := folder if folder.is_file() else find_table(folder):
        return table_samples(table, geometry, bands)
    samples = []
    for photo in list_photos(folder):
        label, *below = photo.relative_to(folder).parts
        if not below:
            raise InputError(
                f"{photo}: has no label; add a labels.csv to {folder}, "
                "or put each photo in a sub-folder named after its label"
            )
        samples.append(photo_sample(str(photo), geometry, {"label": label}))
    return samples


def find_table(folder: Path) -> Path | None:
    """Raises InputError where going on without it would pass over somebody's labels."""
    found = sorted(folder.glob("[Ll][Aa][Bb][Ee][Ll][Ss].*"))
    for name in _TABLE_NAMES:
        match [path for path in found if path.name.lower() == name]:
            case [table]:
                return table
            case [table, other, *_]:
                raise InputError(f"{folder}: holds {table.name} and {other.name}; remove one")
    if workbooks := [path for path in found if path.suffix.lower() in WORKBOOK_SUFFIXES]:
        raise InputError(f"{workbooks[0]}: is a workbook; {SAVE_AS_CSV}, named labels.csv")
    return None


def locator(table: Path) -> Locate:
    """Finds a table's files as Windows would: with backslashes, and in any letter case."""

    @cache
    def names_in(folder: Path) -> dict[str, list[str]]:
        names = defaultdict(list)
        with suppress(OSError):
            for entry in folder.iterdir():
                names[folded(entry.name)].append(entry.name)
        return names

    def locate(typed: str) -> Path:
        try:
            given = Path(with_slashes(typed))
        except ValueError as error:
            raise InputError(str(error)) from None
        path = table.parent
        # Path.exists raises on a name that is too long.
        if os.path.exists(path / given) or len(given.parts) > _MOST_FOLDERS:  # noqa: PTH110
            return path / given
        for part in given.parts:
            alike = names_in(path).get(folded(part), [part])
            if len(alike) > 1 and part not in alike:
                raise InputError(f"'{typed}' fits {' and '.join(sorted(alike))}; write it exactly")
            path /= part if part in alike else alike[0]
        return path

    return locate


def photo_sample(file: str, geometry: Geometry, cells: Mapping[str, str]) -> Sample:
    read_frames = partial(_read_frames, {MAIN: Path(file)}, geometry)
    return Sample(file, file, (MAIN,), cells, None, read_frames)


def table_samples(table: Path, geometry: Geometry, bands: Sequence[str] | None) -> list[Sample]:
    """A sample a row, with all of the table's bands or with those named."""
    headings, rows = read_table(table)
    columns = {
        heading.removeprefix("file_") if heading != "file" else MAIN: heading
        for heading in headings
        if is_file_heading(heading)
    }
    if bands and not stands_in(columns, bands):
        if missing := [band for band in bands if band.lower() not in columns]:
            heading = "file" if missing[0] == MAIN else f"file_{missing[0]}"
            raise InputError(
                f"{table}: has no column for band '{missing[0]}' "
                f"(it has: {', '.join(columns)}); add '{heading}'"
            )
        columns = {band: columns[band.lower()] for band in bands}
    locate = locator(table)
    return [_row_sample(row, columns, locate, geometry) for row in rows]


def _row_sample(row: Row, columns: Mapping[str, str], locate: Locate, geometry: Geometry) -> Sample:
    def read_frames() -> Frames:
        with _errors_at(row.where):
            if empty := [heading for heading in columns.values() if heading not in row.cells]:
                raise InputError(f"'{empty[0]}' is empty; name a photo or remove the row")
            paths = {band: locate(row.cells[heading]) for band, heading in columns.items()}
            return _read_frames(paths, geometry)

    def read_row_mask() -> Pixels:
        with _errors_at(row.where):
            return geometry.apply_to_mask(read_mask(locate(row.cells["mask"])))

    # "Mon" and "mon" as two groups would put near copies in different folds.
    group = folded(row.cells.get("group", ""))
    return Sample(
        file=row.cells.get(next(iter(columns.values())), ""),
        where=row.where,
        bands=tuple(columns),
        cells={
            heading: cell
            for heading, cell in row.cells.items()
            if not is_file_heading(heading) and heading not in ("mask", "group")
        },
        group=group or None,
        read_frames=read_frames,
        read_mask=read_row_mask if "mask" in row.cells else None,
    )


def _read_frames(paths: Mapping[str, Path], geometry: Geometry) -> Frames:
    photos = {band: read_photo(path) for band, path in paths.items()}
    sizes = {band: photo.size for band, photo in photos.items()}
    frames = {}
    for band, path in paths.items():
        with _errors_at(path):
            if misfit := geometry.misfit({band: sizes[band]}):
                raise InputError(misfit)
            frames[band] = geometry.warp(band, sizes).apply(photos[band])
    return frames


@contextmanager
def _errors_at(place: str | Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
