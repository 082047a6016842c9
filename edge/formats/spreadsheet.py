"""Tables as CSV that a spreadsheet opens as it is, and in which text stays text."""

import codecs
import csv
import io
import json
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

from edge.formats.records import Values

# A spreadsheet would run such a cell as a formula.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_ROWS_A_PIECE = 1000
_FIRST = ("time", "clock", "site", "device", "station")
_THEN = ("kind", "event", "status", "reason", "model", "alarms", "store", "seq", "run")


def record_row(record: Values, title: str | None = None) -> Values:
    """A record's row, with its station's title."""
    own = {name: record.get(name) for name in _FIRST} | {"title": title}
    own |= {name: record.get(name) for name in _THEN}
    own["alarms"] = " ".join(map(str, own["alarms"] or ()))
    values = {f"value_{k}" if k in own else k: v for k, v in (record.get("values") or {}).items()}
    return own | values | {"context": record.get("context") or {}}


def csv_pieces(rows: Callable[[], Iterable[Values]]) -> Iterator[bytes]:
    """A column a value; a mapping such as `passing_pct` gets one for each of its keys.

    `rows` is called twice, first to find the columns, so that no table is ever held in memory.
    """
    found: dict[str, Any] = {}
    spread: set[str] = set()
    for row in rows():
        found.update(_flat(row, "", spread))
    # A mapping that is null in some rows needs no column of its own.
    columns = [name for name in found if name not in spread or found[name] is not None]
    # Excel reads UTF-8 only after a byte-order mark.
    yield codecs.BOM_UTF8 + _lines([columns])
    lines = (map(_flat(row, "", spread).get, columns) for row in rows())
    while piece := _lines(islice(lines, _ROWS_A_PIECE)):
        yield piece


def _flat(values: Values, prefix: str, spread: set[str]) -> dict[str, Any]:
    cells: dict[str, Any] = {}
    for name, value in values.items():
        if isinstance(value, dict):
            spread.add(prefix + name)
            cells |= _flat(value, f"{prefix}{name}_", spread)
        else:
            cells[prefix + name] = value
    return cells


def _lines(rows: Iterable[Iterable[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(map(_cell, row) for row in rows)
    return text.getvalue().encode(errors="replace")


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return f"'{value}" if value.lstrip(" ").startswith(_FORMULA_STARTS) else value
    return json.dumps(value) if isinstance(value, list) else value
