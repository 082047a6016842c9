"""A CSV table of photos, as spreadsheets save it."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from edge.errors import InputError
from edge.files import read_within

MAX_BYTES = 20_000_000

_MOST_TITLE_ROWS = 20
_DECIMAL_COMMA = re.compile(r"(?<=\d),(?=\d)")
_NUMBERS = re.compile(r"[\d\s,.%–-]+")  # noqa: RUF001
# What keeps a spreadsheet from running a cell of our own tables as a formula.
_TEXT_MARK = re.compile(r"^'(?=[=+@-])")
_MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2}\.\d{3}")


@dataclass(frozen=True)
class Row:
    where: str
    # Filled cells, by lower-case heading.
    cells: dict[str, str]


def is_file_heading(heading: str) -> bool:
    return heading == "file" or heading.startswith("file_")


def read_table(path: Path) -> tuple[list[str], list[Row]]:
    """The headings and the filled rows, with decimal points. Raises InputError."""
    try:
        text = read_within(path, MAX_BYTES).decode("utf-8-sig")
        delimiter, header_row = _find_header(path, text)
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=True)
        headings = [_heading(cell) for cell in next(islice(reader, header_row, None))]
        if repeated := [name for name, count in Counter(headings).items() if name and count > 1]:
            raise InputError(f"{path}: the column '{repeated[0]}' stands twice; remove one")
        rows = [_row(f"{path}, line {reader.line_num}", headings, cells) for cells in reader]
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as 'CSV UTF-8'") from None
    except csv.Error as error:
        raise InputError(f"{path}: not a CSV table ({error}); check its quotes") from None
    rows = [row for row in rows if row.cells]
    if not rows:
        raise InputError(f"{path}: has no rows under its header; add a row for each photo")
    if delimiter != ",":
        _use_decimal_points(rows)
    return [heading for heading in headings if heading], rows


def _heading(cell: str) -> str:
    return _DECIMAL_COMMA.sub(".", "_".join(cell.lower().split()))


def _find_header(path: Path, text: str) -> tuple[str, int]:
    """The delimiter and row that give the widest header with a file column."""
    found = []
    for delimiter in ",;\t":
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
        for number, cells in enumerate(islice(reader, _MOST_TITLE_ROWS)):
            headings = [_heading(cell) for cell in cells if cell.strip()]
            if any(is_file_heading(heading) for heading in headings):
                found.append((len(headings), delimiter, number))
    if not found:
        raise InputError(f"{path}: has no column 'file'; add a header such as 'file,label'")
    return max(found, key=lambda header: header[0])[1:]


def _row(where: str, headings: list[str], cells: list[str]) -> Row:
    if any(cell.strip() for cell in cells[len(headings) :]):
        raise InputError(
            f"{where}: has more cells than the header; write decimals with a point, "
            "and put quotes round a name that holds a comma"
        )
    pairs = zip(headings, (_TEXT_MARK.sub("", cell.strip()) for cell in cells), strict=False)
    return Row(where, {heading: cell for heading, cell in pairs if heading and cell})


def _use_decimal_points(rows: list[Row]) -> None:
    numbers = [
        (row, heading, cell)
        for row in rows
        for heading, cell in row.cells.items()
        if _NUMBERS.fullmatch(cell)
    ]
    if not any("," in cell for _, _, cell in numbers):
        return
    for row, heading, cell in numbers:
        if _MAYBE_THOUSANDS.match(cell):
            raise InputError(
                f"{row.where}: '{cell}' is ambiguous in a table with decimal commas; "
                "write it with a decimal comma and no thousands separator"
            )
        row.cells[heading] = _DECIMAL_COMMA.sub(".", cell)
