"""A CSV table of photos, as spreadsheets save it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, pairwise
from pathlib import Path

from edge.errors import InputError
from edge.files import read_within
from edge.formats.typed import NotTextError, as_text, may_be_thousands, unquoted

MAX_BYTES = 20_000_000
MAX_ROWS = 100_000
MAX_CELLS = 2_000_000
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".numbers")
SAVE_AS_CSV = "save the sheet as 'CSV UTF-8'"

_MOST_TITLE_ROWS = 20
# Excel's own limit.
_MOST_COLUMNS = 16_384
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_FILE_HEADING = re.compile(r"file(_[^.\\/]+)?")
_DECIMAL_COMMA = re.compile(r"(?<=\d),(?=\d)")
_NUMBERS = re.compile(r"[\d\s,.%–-]+")  # noqa: RUF001
# What keeps a spreadsheet from taking a cell for a formula or a date: '=1+1, '1-10 and ="1-10".
_TEXT_MARK = re.compile(r"""'([=+@-].*|\d+-\d+)|="([^"]*)\"""", re.DOTALL)
# Zero-width spaces, and the byte-order mark of a second file that was pasted on.
_INVISIBLE = re.compile("[\u200b\u2060\ufeff]")


@dataclass(frozen=True)
class Row:
    where: str
    # Filled cells, by lower-case heading.
    cells: dict[str, str]


def is_file_heading(heading: str) -> bool:
    return bool(_FILE_HEADING.fullmatch(heading))


def read_table(path: Path) -> tuple[list[str], list[Row]]:
    """The headings and the filled rows, with decimal points. Raises InputError."""
    text = _read_text(path)
    delimiter, header_line, headings = _find_header(path, text)
    if repeated := [name for name, count in Counter(headings).items() if name and count > 1]:
        raise InputError(f"{path}: the column '{repeated[0]}' stands twice; remove one")
    rows: list[Row] = []
    cell_count = 0
    for line, cells in _filled_lines(path, text, delimiter, after=header_line):
        cell_count += len(cells)
        if len(rows) == MAX_ROWS or cell_count > MAX_CELLS:
            raise InputError(
                f"{path}: over the limit of {MAX_ROWS:,} rows or {MAX_CELLS:,} cells; split it"
            )
        rows.append(_row(f"{path}, line {line}", headings, cells, delimiter))
    rows = [row for row in rows if row.cells and not _repeats_the_header(row)]
    if not rows:
        raise InputError(f"{path}: has no rows under its header; add a row for each photo")
    if delimiter != ",":
        _use_decimal_points(rows, delimiter)
    return [heading for heading in headings if heading], rows


def _read_text(path: Path) -> str:
    content = read_within(path, MAX_BYTES)
    if content.startswith(_WORKBOOK_STARTS):
        raise InputError(f"{path}: is a workbook, whatever its name says; {SAVE_AS_CSV}")
    try:
        text = as_text(content)
    except NotTextError as error:
        raise InputError(f"{path}, line {error.line}: not UTF-8 text; {SAVE_AS_CSV}") from None
    if "\0" in text:
        raise InputError(f"{path}: not UTF-8 text; {SAVE_AS_CSV}")
    return _INVISIBLE.sub("", text)


def _filled_lines(
    path: Path, text: str, delimiter: str, after: int
) -> Iterator[tuple[int, list[str]]]:
    """The line on which each row begins, and its cells."""
    lines = islice(io.StringIO(text, newline=""), after, None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    done = 0
    try:
        for cells in reader:
            if any(cells):
                yield after + done + 1, cells
            done = reader.line_num
    except csv.Error as error:
        raise InputError(
            f"{path}, line {after + done + 1}: not a CSV table ({error}); check its quotes"
        ) from None


def _heading(cell: str) -> str:
    return _DECIMAL_COMMA.sub(".", "_".join(unquoted(cell.strip()).lower().split()))


def _find_header(path: Path, text: str) -> tuple[str, int, list[str]]:
    """The delimiter, last line and headings of the widest header with a file column."""
    found: list[tuple[str, int, list[str]]] = []
    problem = "has no column 'file'; add a header such as 'file,label'"
    for delimiter in ",;\t":
        lines = io.StringIO(text, newline="")
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        try:
            for cells in islice(reader, _MOST_TITLE_ROWS):
                headings = list(map(_heading, cells[:_MOST_COLUMNS]))
                if any(map(is_file_heading, headings)):
                    if headings[0] == "file":
                        # What came before was a title, such as "File list".
                        found = [header for header in found if "file" in header[2]]
                    found.append((delimiter, reader.line_num, headings))
        except csv.Error as error:
            problem = f"not a CSV table ({error}); check its quotes"
    if not found:
        raise InputError(f"{path}: {problem}")
    return max(found, key=lambda header: sum(map(bool, header[2])))


def _row(where: str, headings: list[str], cells: list[str], delimiter: str) -> Row:
    beyond = any(cell.strip() for cell in cells[len(headings) :])
    # A column with no heading would swallow the second half of 45,5.
    halved = delimiter == "," and any(
        not heading and whole.strip().isdigit() and part.isdigit()
        for heading, (whole, part) in zip(headings[1:], pairwise(cells), strict=False)
    )
    if beyond or halved:
        raise InputError(
            f"{where}: has more cells than the header; write decimals with a point, "
            "and put quotes round a name that holds a comma"
        )
    pairs = zip(headings, map(_cell, cells), strict=False)
    return Row(where, {heading: cell for heading, cell in pairs if heading and cell})


def _cell(typed: str) -> str:
    text = unquoted(typed.strip())
    return marked[1] or marked[2] if (marked := _TEXT_MARK.fullmatch(text)) else text


def _repeats_the_header(row: Row) -> bool:
    return all(_heading(cell) == heading for heading, cell in row.cells.items())


def _use_decimal_points(rows: list[Row], delimiter: str) -> None:
    numbers = [
        (row, heading, cell)
        for row in rows
        for heading, cell in row.cells.items()
        if _NUMBERS.fullmatch(cell) and heading != "group"
    ]
    if not any("," in cell for _, _, cell in numbers):
        return
    # 1,200 is a decimal only where semicolons or another number show that commas are.
    shown = delimiter == ";" or any(
        "," in cell and not may_be_thousands(cell) for _, _, cell in numbers
    )
    for row, heading, cell in numbers:
        if may_be_thousands(cell) and ("." in cell or not shown):
            raise InputError(
                f"{row.where}: '{cell}' is ambiguous in a table with decimal commas; "
                "write it with no thousands separator, and with two decimals or four"
            )
        row.cells[heading] = _DECIMAL_COMMA.sub(".", cell)
