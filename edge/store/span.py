"""Which records a store holds."""

import sqlite3
from contextlib import suppress
from typing import NamedTuple

from edge.store.database import scalar


class Span(NamedTuple):
    """The store holds `first_seq` to `last_seq`; a broker has acknowledged up to `sent_seq`."""

    first_seq: int
    sent_seq: int
    last_seq: int


def span_of(database: sqlite3.Connection) -> Span:
    sent_seq, last_seq = database.execute("SELECT sent_seq, last_seq FROM store").fetchone()
    first_seq = 1
    # A reader steps over damage, and names the records that it has cost.
    with suppress(sqlite3.DatabaseError):
        first_seq = scalar(database, "SELECT min(seq) FROM records") or last_seq + 1
    return Span(first_seq, sent_seq, last_seq)
