"""What `perch measure` is given: images, folders, and tables with file columns."""

import os
from collections.abc import Sequence
from pathlib import Path

from edge.errors import InputError
from edge.formats.table import WORKBOOK_SUFFIXES
from edge.optics.frame import Frames
from edge.optics.geometry import Geometry
from edge.optics.photos import list_photos
from edge.tasks.sample import Sample
from edge.training.dataset import find_table, photo_sample, table_samples

_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", *WORKBOOK_SUFFIXES)


def input_samples(given: str, geometry: Geometry, bands: Sequence[str]) -> list[Sample]:
    """The samples of one input. One that cannot be listed becomes a sample that cannot be read."""
    try:
        return _list(given, geometry, bands)
    except InputError as error:
        problem = error

    def fail() -> Frames:
        raise problem

    return [Sample(given, given, (), {}, None, fail)]


def _list(given: str, geometry: Geometry, bands: Sequence[str]) -> list[Sample]:
    path = Path(given)
    if path.suffix.lower() in _TABLE_SUFFIXES:
        return table_samples(path, geometry, bands)
    if len(bands) > 1:
        if table := find_table(path):
            return table_samples(table, geometry, bands)
        columns = ", ".join(f"file_{band}" for band in bands)
        raise InputError(f"{given}: the model needs several bands; give a CSV with {columns}")
    if not path.is_dir():
        return [photo_sample(given, geometry, {})]
    # Path would tidy the folder's name, and results carry it as it was given.
    files = (os.path.join(given, photo.relative_to(path)) for photo in list_photos(path))  # noqa: PTH118
    return [photo_sample(file, geometry, {}) for file in files]
