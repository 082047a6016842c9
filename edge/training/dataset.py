"""Data sets: a folder with labels.csv, or with one sub-folder a label."""

import unicodedata
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from edge.errors import InputError
from edge.formats.table import Row, is_file_heading, read_table
from edge.optics.frame import MAIN, Frames, Pixels, stands_in
from edge.optics.geometry import Geometry
from edge.optics.photos import list_photos, read_mask, read_photo
from edge.tasks.sample import Sample

_WHOLE_PHOTO = Geometry()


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
    return next((path for path in folder.glob("*") if path.name.lower() == "labels.csv"), None)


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
        if missing := [band for band in bands if band not in columns]:
            heading = "file" if missing[0] == MAIN else f"file_{missing[0]}"
            raise InputError(
                f"{table}: has no column for band '{missing[0]}' "
                f"(it has: {', '.join(columns)}); add '{heading}'"
            )
        columns = {band: columns[band] for band in bands}
    return [_row_sample(row, columns, table.parent, geometry) for row in rows]


def _row_sample(row: Row, columns: Mapping[str, str], folder: Path, geometry: Geometry) -> Sample:
    def path_in(heading: str) -> Path:
        return folder / row.cells[heading].replace("\\", "/")

    def read_frames() -> Frames:
        try:
            if empty := [heading for heading in columns.values() if heading not in row.cells]:
                raise InputError(f"'{empty[0]}' is empty; name a photo or remove the row")
            return _read_frames({band: path_in(columns[band]) for band in columns}, geometry)
        except InputError as error:
            raise InputError(f"{row.where}: {error}") from None

    def read_row_mask() -> Pixels:
        return geometry.apply_to_mask(read_mask(path_in("mask")))

    # "Mon" and "mon" as two groups would put near copies in different folds.
    group = unicodedata.normalize("NFKC", row.cells.get("group", "")).casefold()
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
        try:
            if misfit := geometry.misfit({band: sizes[band]}):
                raise InputError(misfit)
            frames[band] = geometry.warp(band, sizes).apply(photos[band])
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
    return frames
