"""Tables as CSV that a spreadsheet opens as it is, and in which text stays text."""

import codecs
import csv
import io
import json
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import islice
from typing import Any

from edge.formats.records import DESCRIBED, Values

# A spreadsheet would run such a cell as a formula.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_ROWS_A_PIECE = 1000
_OWN = (
    *("time", "clock", "site", "device", "station", "title"),
    *("kind", "event", "status", "reason", "model", "alarms", "store", "seq", "run"),
)
_OWN_NAMES = frozenset(_OWN)


def record_row(record: Values, title: str | None = None) -> Values:
    """A record's row, with its station's title."""
    row = {name: record.get(name) for name in _OWN}
    row["title"], row["alarms"] = title, " ".join(map(str, row["alarms"] or ()))
    # That event describes the values to a fleet, and would add columns of its own.
    values = {} if row["event"] == DESCRIBED else record.get("values") or {}
    if not _OWN_NAMES.isdisjoint(values):
        values = {f"value_{k}" if k in _OWN_NAMES else k: v for k, v in values.items()}
    row |= values
    if context := record.get("context"):
        row["context"] = context
    return row


def csv_pieces(rows: Callable[[], Iterable[Values]]) -> Iterator[bytes]:
    """A column a value; a mapping such as `passing_pct` gets one for each of its keys.

    `rows` is called twice, first to find the columns, so that no table is ever held in memory.
    """
    columns = _columns(rows())
    # Excel reads UTF-8 only after a byte-order mark.
    yield codecs.BOM_UTF8 + _lines([columns])
    lines = (map(_flat(row).get, columns) for row in rows())
    while piece := _lines(islice(lines, _ROWS_A_PIECE)):
        yield piece


def _columns(rows: Iterable[Values]) -> list[str]:
    found: dict[str, Any] = {}
    mappings: set[str] = set()
    for row in rows:
        found.update(cells := _flat(row))
        if cells is not row:
            mappings |= row.keys() - cells.keys()
    # A mapping that is null in some rows needs no column of its own.
    return [name for name in found if name not in mappings or found[name] is not None]


def _flat(values: Values) -> Values:
    if dict not in map(type, values.values()):
        return values
    cells: dict[str, Any] = {}
    for name, value in values.items():
        if type(value) is dict:
            inner = _flat(value)
            cells.update(zip(_prefixed(name, tuple(inner)), inner.values(), strict=True))
        else:
            cells[name] = value
    return cells


@lru_cache(256)
def _prefixed(name: str, keys: tuple[str, ...]) -> list[str]:
    return [f"{name}_{key}" for key in keys]


def _lines(rows: Iterable[Iterable[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(
        [_text(c) if isinstance(c, str) else json.dumps(c) if type(c) is list else c for c in row]
        for row in rows
    )
    return text.getvalue().encode(errors="replace")


@lru_cache(256)
def _text(cell: str) -> str:
    return f"'{cell}" if cell.lstrip(" ").startswith(_FORMULA_STARTS) else cell
