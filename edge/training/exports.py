"""What `perch measure` writes beside its results: pictures, and a table."""

import csv
import io
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from edge.files import write_atomically
from edge.formats.records import Values

# A spreadsheet would run such a cell as a formula.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def overlay_paths(folder: Path, files: Sequence[str]) -> list[Path]:
    """A name for each input's picture: never an input's own, and numbered if stems repeat."""
    stems = [re.split(r"[\\/]", file)[-1].rpartition(".")[0] for file in files]
    if len(set(stems)) < len(stems):
        stems = [f"{number:04}-{stem}" for number, stem in enumerate(stems, 1)]
    return [folder / f"{stem}.overlay.jpg" for stem in stems]


def write_csv(path: Path, rows: Sequence[Values]) -> None:
    """A column a value; a mapping such as `passing_pct` gets one for each of its keys."""
    flat = [dict(_cells(row, "")) for row in rows]
    text = io.StringIO()
    # A mapping that is null in some rows needs no column of its own.
    spread = {name for row in rows for name, value in row.items() if isinstance(value, dict)}
    columns = dict.fromkeys(name for row in flat for name in row if name not in spread)
    writer = csv.DictWriter(text, list(columns), extrasaction="ignore")
    writer.writeheader()
    writer.writerows(flat)
    # Excel reads UTF-8 only after a byte-order mark.
    write_atomically(path, text.getvalue().encode("utf-8-sig", errors="replace"))


def _cells(values: Values, prefix: str) -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        if isinstance(value, dict):
            yield from _cells(value, f"{prefix}{name}_")
        elif isinstance(value, list):
            yield prefix + name, json.dumps(value)
        elif isinstance(value, str) and value.startswith(_FORMULA_STARTS):
            yield prefix + name, f"'{value}"
        else:
            yield prefix + name, value
