"""Which records the fleet holds of each run, and which it has been promised."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import orjson
from sqlalchemy import Connection, select

from edge.fleet import tables
from edge.fleet.collector import bulk
from edge.fleet.collector.ranges import Ranges

# Site, device, store and run.
RunName = tuple[str, str, str, str]


@dataclass
class Run:
    """One start of a daemon. The numbers of its records are an unbroken range."""

    device: str
    site: str
    store: str
    run: str
    held: Ranges = field(default_factory=list)
    promised: int = 0
    start: int | None = None
    first_status_at: float | None = None
    status_at: float | None = None

    @classmethod
    def of(cls, row: Sequence[Any]) -> "Run":
        _, device, site, store, run, held, *rest = row
        return cls(device, site, store, run, orjson.loads(held), *rest)

    @property
    def name(self) -> RunName:
        return self.site, self.device, self.store, self.run

    @property
    def head(self) -> int:
        """The lowest seq that is known to be of this run, or to come in it."""
        return self.held[0][0] if self.held else self.promised + 1

    @property
    def top(self) -> int:
        return max(self.held[-1][1], self.promised) if self.held else self.promised


def load(connection: Connection, names: Collection[RunName]) -> dict[RunName, Run]:
    """A run that the fleet has not met comes empty."""
    rows = bulk.rows_with(connection, select(tables.runs), tables.runs.c.key, map(_key, names))
    known = {run.name: run for run in map(Run.of, rows)}
    for site, device, store, run in set(names) - known.keys():
        known[site, device, store, run] = Run(device, site, store, run)
    return known


def of_devices(connection: Connection, units: Collection[tuple[str, str]]) -> list[Run]:
    names = (device for _, device in units)
    rows = bulk.rows_with(connection, select(tables.runs), tables.runs.c.device, names)
    return [Run.of(row) for row in rows if (row.site, row.device) in units]


def save(connection: Connection, runs: Iterable[Run]) -> None:
    rows = [{**vars(r), "key": _key(r.name), "held": orjson.dumps(r.held).decode()} for r in runs]
    bulk.put(connection, tables.runs, rows)


def have_checked(
    connection: Connection, irregular: set[tuple[str, str]], heard: Collection[tuple[str, str]]
) -> None:
    """Ask for a new look at the irregular devices, and at those heard that have open gaps."""
    gaps = tables.gaps
    query = select(gaps.c.site, gaps.c.device).where(gaps.c.state != "lost").distinct()
    rows = bulk.rows_with(connection, query, gaps.c.device, (device for _, device in heard))
    units = irregular | {(site, device) for site, device in rows if (site, device) in heard}
    bulk.put(connection, tables.unchecked, [{"site": s, "device": d} for s, d in units])


def _key(name: RunName) -> str:
    return "\n".join(name)
