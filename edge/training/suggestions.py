"""Which photos are most worth labelling, and a data set of them."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edge.errors import InputError
from edge.formats.table import is_file_heading, read_table
from edge.inference.arrays import Array
from edge.inference.backbones.features import Backbone
from edge.inference.parallel import on_all_cores
from edge.optics.geometry import Geometry
from edge.optics.photos import list_photos
from edge.tasks.protocol import Progress, no_progress
from edge.tasks.sample import Sample
from edge.training.dataset import find_table, locator, photo_sample, read_dataset, table_samples
from edge.training.exports import write_csv

MOST_PHOTOS = 2000


@dataclass(frozen=True)
class Entry:
    sample: Sample
    # Its row of a table, with whole paths.
    cells: dict[str, str]

    @property
    def files(self) -> dict[str, str]:
        return {heading: cell for heading, cell in self.cells.items() if is_file_heading(heading)}


def read_entries(given: Path) -> list[Entry]:
    """The rows of a table or of a folder's one table, or else its photos. Raises InputError."""
    table = given if given.is_file() else find_table(given)
    if table is None and len(tables := list(given.glob("*.csv"))) == 1:
        (table,) = tables
    if table is None:
        photos = map(str, list_photos(given))
        return [Entry(photo_sample(photo, Geometry(), {}), {"file": photo}) for photo in photos]
    locate = locator(table)
    rows = (
        {
            heading: str(locate(cell)) if _is_path(heading) else cell
            for heading, cell in row.cells.items()
        }
        for row in read_table(table)[1]
    )
    return list(map(Entry, table_samples(table, Geometry(), None), rows))


def read_labelled(given: Path) -> list[Entry]:
    """The rows of a data set that have something filled in. Raises InputError."""
    if given.is_file() or find_table(given):
        return [
            entry for entry in read_entries(given) if entry.sample.cells or "mask" in entry.cells
        ]
    return [Entry(sample, {"file": sample.file, **sample.cells}) for sample in read_dataset(given)]


def suggest(
    pool: Sequence[Sample],
    labelled: Sequence[Sample],
    count: int,
    backbone: Backbone,
    progress: Progress = no_progress,
) -> list[int]:
    """Rows of `pool`, best first: each brings the most photos nearer to a labelled one.

    That favours the typical of every kind over the odd. A copy of a labelled photo is not chosen.
    """
    if len(pool) + len(labelled) > MOST_PHOTOS:
        raise InputError(f"over the limit of {MOST_PHOTOS} photos to choose from; name fewer")
    if labelled and labelled[0].bands != pool[0].bands:
        raise labelled[0].error("has other bands than the photos to choose from; name another set")

    def describe(sample: Sample) -> Array:
        features = [backbone.features(frame.rgb8()) for frame in sample.read_frames().values()]
        return np.concatenate(
            [[*each.pooled, *each.patches.mean(axis=(0, 1))] for each in features]
        )

    points = np.array(list(on_all_cores(describe, progress([*pool, *labelled], "Reading photos"))))
    distances = np.array([np.linalg.norm(points[: len(pool)] - point, axis=1) for point in points])
    nearest = distances[len(pool) :].min(axis=0, initial=distances.max() + 1)
    chosen: list[int] = []
    while len(chosen) < count and nearest.any():
        gains = (nearest - distances[: len(pool)]).clip(0).sum(axis=1)
        chosen.append(int(gains.argmax()))
        nearest = np.minimum(nearest, distances[chosen[-1]])
    return chosen


def write_set(folder: Path, labelled: Sequence[Entry], chosen: Sequence[Entry]) -> Path:
    """Copy the photos into a new folder, and return its table, whose last rows await labels."""
    (folder / "images").mkdir(parents=True)
    rows = [dict(entry.cells) for entry in (*labelled, *chosen)]
    for number, row in enumerate(rows, start=1):
        for column, heading in enumerate(filter(_is_path, row), start=1):
            copy = f"images/{number:04}-{column}{Path(row[heading]).suffix}"
            shutil.copyfile(row[heading], folder / copy)
            row[heading] = copy
    headings = dict.fromkeys([*filter(_is_path, rows[0]), "label"], "")
    table = folder / "labels.csv"
    write_csv(table, [headings | row for row in rows])
    return table


def _is_path(heading: str) -> bool:
    return is_file_heading(heading) or heading == "mask"
