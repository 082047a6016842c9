"""Reads records a page at a time, and steps over those that damage has made unreadable."""

import sqlite3
from bisect import bisect_left
from collections.abc import Iterator

Row = tuple[int, str, str]

# Pages keep memory flat and reads short.
_PAGE_ROWS = 200
# SQLite has no checksums, so damage inside a long record shows only in its text.
_SELECT = "SELECT seq, station, CASE WHEN json_valid(json) THEN json END FROM records WHERE seq"
_SIGNS_OF_DAMAGE = (
    "malformed",
    "Could not decode",
    "not a database",
    "unsupported file format",
)


def is_damage(error: Exception) -> bool:
    # Python 3.10 gives no error code. A busy or full disk is no reason to give up on a record.
    return any(sign in str(error) for sign in _SIGNS_OF_DAMAGE)


def walk(database: sqlite3.Connection, first: int, last: int) -> Iterator[list[Row] | range]:
    """Pages of (seq, station, JSON) in order and, in their place, the seqs that cannot be read."""
    while first <= last:
        query = f"{_SELECT} BETWEEN ? AND ? ORDER BY seq LIMIT {_PAGE_ROWS}"
        rows = _fetch(database, query, first, last)
        if rows == []:
            return
        if rows is not None:
            yield rows
            first = rows[-1][0] + 1
        elif _one(database, first) is None:
            unreadable = range(first, _next_readable(database, first, last))
            yield unreadable
            first = unreadable.stop
        else:
            rows, first = _up_to_damage(database, first, last)
            if rows:
                yield rows


def _up_to_damage(database: sqlite3.Connection, first: int, last: int) -> tuple[list[Row], int]:
    """The rows before it, and where to go on. One at a time, because a cursor reads ahead."""
    # The oldest records may be long dropped.
    seqs = range(first, last + 1)
    query = f"{_SELECT} BETWEEN ? AND ? ORDER BY seq LIMIT 1"
    seq = first + bisect_left(seqs, True, key=lambda to: _fetch(database, query, first, to) != [])
    # A range also looks at the row after its end, so this may be one too early.
    rows: list[Row] = []
    while seq <= last and len(rows) < _PAGE_ROWS and (row := _one(database, seq)) is not None:
        rows += row
        seq += 1
    return rows, seq


def _next_readable(database: sqlite3.Connection, first: int, last: int) -> int:
    # The stride grows slowly, so that it misses no sound page between two damaged ones nearby.
    bad = seq = first
    while seq <= last and _one(database, seq) is None:
        bad, seq = seq, min(seq + 1 + (seq - first) // 64, last + 1)
    return bad + bisect_left(range(bad, seq), True, key=lambda s: _one(database, s) is not None)


def _one(database: sqlite3.Connection, seq: int) -> list[Row] | None:
    return _fetch(database, f"{_SELECT} = ?", seq)


def _fetch(database: sqlite3.Connection, query: str, *seqs: int) -> list[Row] | None:
    """None if any of the rows is damaged."""
    try:
        rows = database.execute(query, seqs).fetchall()
    except sqlite3.DatabaseError as error:
        if is_damage(error):
            return None
        raise
    return rows if all(text for _, _, text in rows) else None
