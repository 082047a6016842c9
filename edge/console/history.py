"""A station's past records, in a time that does not grow with the store."""

import sqlite3
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress

import orjson

from edge.formats.records import Values, parse_time
from edge.host import Host
from edge.store.database import DATABASE, open_for_reading

PERIODS_S = {
    "hour": 3600,
    "day": 86400,
    "week": 7 * 86400,
    "month": 31 * 86400,
    "year": 366 * 86400,
}
MOST_POINTS = 400

# Each probe for the start of a period reaches this much further back.
_STRIDE = 1.2
_OF_STATION = "SELECT json FROM records WHERE station = ? AND seq"


def unix_s(record: Values) -> float:
    return parse_time(record["time"]).timestamp()


class History:
    """What cannot be read is left out: the pages must work when the disk does not."""

    def __init__(self, database: sqlite3.Connection | None, station: str) -> None:
        self._database = database
        self._station = station

    def up_to(self, seq: int, count: int) -> list[Values]:
        """Newest first."""
        return self._records(f"{_OF_STATION} <= ? ORDER BY seq DESC LIMIT ?", seq, count)

    def trend(self, newest: Values, period_s: float) -> list[Values]:
        """Readings spread evenly over the period that ends with `newest`, oldest first."""
        first, last = self.first_seq(newest, period_s), newest["seq"]
        step = (last - first) // MOST_POINTS + 1
        query = f"{_OF_STATION} BETWEEN ? AND ? ORDER BY seq DESC LIMIT 1"
        found = (self._records(query, end - step + 1, end) for end in range(last, first - 1, -step))
        readings = [record for one in found for record in one if record["kind"] == "reading"]
        return sorted((r for r in readings if _is_within(r, newest, period_s)), key=unix_s)

    def first_seq(self, newest: Values, period_s: float) -> int:
        """Where the period begins that ends with `newest`."""

        def is_inside(seq: int) -> bool:
            return any(_is_within(record, newest, period_s) for record in self.up_to(seq, 1))

        # A bisection alone would be misled by a boot whose clock said 1970.
        probes = [newest["seq"]]
        while probes[-1] > 0:
            probes.append(max(0, probes[0] - 1 - int(_STRIDE * (probes[0] - probes[-1]))))
        furthest = max((n for n, seq in enumerate(probes) if is_inside(seq)), default=0)
        between = range(probes[furthest + 1], probes[furthest])
        return between.start + bisect_left(between, True, key=is_inside)

    def _records(self, query: str, *numbers: int) -> list[Values]:
        with suppress(sqlite3.Error, ValueError):
            rows = (
                self._database.execute(query, (self._station, *numbers)) if self._database else ()
            )
            return [orjson.loads(text) for (text,) in rows]
        return []


def _is_within(record: Values, newest: Values, period_s: float) -> bool:
    return 0 <= unix_s(newest) - unix_s(record) <= period_s


@contextmanager
def history_of(host: Host, station: str) -> Iterator[History]:
    """On a connection of its own, so that no commit waits for it."""
    with ExitStack() as opened:
        database = None
        # Records that are held in memory have numbers of their own.
        if host.store.health()["durable"]:
            with suppress(sqlite3.Error):
                path = host.settings.device.data_dir / DATABASE
                database = opened.enter_context(closing(open_for_reading(path)))
        yield History(database, station)
