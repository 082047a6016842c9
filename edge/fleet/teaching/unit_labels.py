"""Takes over the labels that were made on a unit, also for photos that the fleet held already.

They come with the unit's backup. Where both ends have labelled a photo, the fleet's label stays.
"""

import re
from pathlib import Path
from tempfile import TemporaryDirectory

from edge.fleet.backups.keeping import newest_backup
from edge.fleet.backups.parts import read_part
from edge.fleet.teaching.photos import StationPhotos
from edge.formats.table import is_file_heading
from edge.web.teaching.album import Album
from edge.web.teaching.labels import Cells
from edge.web.teaching.shelves import LABELLED, NAME


def take_unit_labels(at_fleet: StationPhotos, task: str) -> int:
    """Gives how many of the unit's labelled photos have not come yet. Raises InputError."""
    engine = at_fleet.fleet.engine
    newest = newest_backup(engine, at_fleet.unit)
    station = newest[1].stations.get(at_fleet.station) if newest else None
    if not (station and (table := station.files.get(f"{LABELLED}/labels.csv"))):
        return 0
    with TemporaryDirectory() as scratch:
        theirs = Album(at_fleet.folder)
        theirs.table = Path(scratch, "labels.csv")
        theirs.table.write_bytes(read_part(engine, table.sha256))
        _merge(at_fleet, theirs.labels, task)
    files = (cell for row in theirs.rows for key, cell in row.items() if is_file_heading(key))
    absent = {file.partition(".")[0] for file in files} - theirs.sets.keys()
    return sum(bool(re.fullmatch(NAME, name)) and theirs.is_current(name) for name in absent)


def _merge(at_fleet: StationPhotos, labels: dict[str, Cells], task: str) -> None:
    seen = at_fleet.seen_labels
    if labels.items() <= seen.items():
        return
    ours = Album(at_fleet.folder)
    own, waiting = ours.labels, {photos.name for photos in ours.unlabelled()}
    for name, cells in labels.items():
        untouched = own.get(name) == seen[name] if name in seen else name in waiting
        if untouched and cells != own.get(name):
            ours.label(task, name, cells)
    at_fleet.note_seen_labels(labels)
