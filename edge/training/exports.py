"""What `perch measure` writes beside its results: pictures, and a table."""

import re
from collections.abc import Sequence
from pathlib import Path

from edge.files import write_atomically
from edge.formats.records import Values
from edge.formats.spreadsheet import csv_pieces


def overlay_paths(folder: Path, files: Sequence[str]) -> list[Path]:
    """A name for each input's picture: never an input's own, and numbered if stems repeat."""
    stems = [re.split(r"[\\/]", file)[-1].rpartition(".")[0] for file in files]
    if len(set(stems)) < len(stems):
        stems = [f"{number:04}-{stem}" for number, stem in enumerate(stems, 1)]
    return [folder / f"{stem}.overlay.jpg" for stem in stems]


def write_csv(path: Path, rows: Sequence[Values]) -> None:
    write_atomically(path, b"".join(csv_pieces(lambda: rows)))
