"""Reads a station's past by time."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    FromClause,
    Row,
    func,
    literal_column,
    select,
    text,
)

from edge.fleet.api.contexts import has_context, pairs_of, span_key, spans
from edge.fleet.api.health import Condition
from edge.fleet.dashboard.rendering import parsed
from edge.fleet.database import is_sqlite, prefer_index_order
from edge.fleet.loose import as_mapping
from edge.fleet.peaks import Point, Station, lowest_and_highest, points_between
from edge.fleet.tables import records, same_station
from edge.fleet.unit import Unit
from edge.formats.records import Values

_COLUMNS = ("id", "event", "time", "clock", "body")
# With more records than this in a stretch, a chart goes by the peaks of whole blocks.
_READ_A_STRETCH = 20
# A record's time is in milliseconds.
TICK_S = 0.001


class Entry(NamedTuple):
    row: Row[Any]
    record: Values

    @property
    def time(self) -> float:
        return self.row.time

    @property
    def values(self) -> Values:
        return as_mapping(self.record.get("values"))

    @property
    def is_ok(self) -> bool:
        return self.record.get("status") == "ok"

    def has(self, pairs: Sequence[str]) -> bool:
        return set(pairs_of(self.record)).issuperset(pairs)


@dataclass(frozen=True)
class Past:
    """From `since` until before `until`. `units` are a spare and those that it replaced."""

    connection: Connection
    units: Sequence[Unit]
    station: str
    since: float = -1e12
    until: float = 1e12

    def between(self, since: float, until: float) -> "Past":
        return replace(self, since=max(since, self.since), until=min(until, self.until))

    def trimmed(self) -> "Past":
        """From its first record to its last. `since` is `until` if it has none."""
        times = [
            time
            for unit in self.units
            for end in (func.min, func.max)
            for time in self.connection.scalars(select(end(records.c.time)).where(*self._of(unit)))
            if time is not None
        ]
        return self.between(min(times), max(times) + TICK_S) if times else self._emptied()

    def under(self, pair: str) -> "Past":
        """From the first to the last reading with this context."""
        keys = [span_key(unit, self.station, pair) for unit in self.units]
        own = select(spans.c.first_time, spans.c.last_time).where(spans.c.key.in_(keys))
        times = [time for row in self.connection.execute(own) for time in row]
        return self.between(min(times), max(times) + TICK_S) if times else self._emptied()

    def samples(self, count: int) -> list[Entry]:
        """The last reading in each of so many equal stretches of time."""
        steps = select(literal_column("0").label("step")).cte("steps", recursive=True)
        steps = steps.union_all(select(steps.c.step + 1).where(steps.c.step < count - 1))
        width_s, other = (self.until - self.since) / count, records.alias()
        start = self.since + steps.c.step * width_s
        found = []
        for unit in self.units:
            inside = (
                other.c.time >= start,
                other.c.time < start + width_s,
                other.c.event.is_(None),
            )
            last = select(other.c.id).where(*self._station(unit, other), *inside)
            last = last.order_by(other.c.time.desc()).limit(1).correlate(steps)
            ids = self.connection.scalars(select(last.scalar_subquery()).select_from(steps)).all()
            found += self._read(
                select(*records.c[_COLUMNS]).where(records.c.id.in_(set(ids) - {None}))
            )
        return sorted(found, key=lambda entry: entry.time)

    def peaks(self, count: int, pairs: Sequence[str]) -> list[Point]:
        """The lowest and highest of each charted value, in each of so many equal stretches."""
        context = dict(pair.split(":", 1) for pair in pairs)
        period, width_s = (self.since, self.until), (self.until - self.since) / count
        stretches: dict[tuple[str, float], list[Point]] = defaultdict(list)
        for unit in self.units:
            station, most_read = Station(*unit, self.station), _READ_A_STRETCH * count
            for name, time, value in points_between(
                self.connection, station, period, context, most_read
            ):
                stretches[name, (time - self.since) // width_s].append((name, time, value))
        return [point for points in stretches.values() for point in lowest_and_highest(points)]

    def readings(self, limit: int) -> list[Entry]:
        """The newest first, as are the events."""
        return self._newest(records, limit, records.c.event.is_(None))

    def events(self, limit: int, *names: str) -> list[Entry]:
        # Left alone, SQLite may walk through all readings.
        index = "INDEXED BY events_in_time" if is_sqlite(self.connection.engine) else ""
        prefer_index_order(self.connection)
        query = text(f"SELECT * FROM records {index} WHERE event IS NOT NULL")
        events = query.columns(*records.c).subquery()
        return self._newest(events, limit, *([events.c.event.in_(names)] if names else []))

    def reading_at(self, time: float) -> Entry | None:
        """The last one up to then, also from before `since`."""
        before = Past(self.connection, self.units, self.station, until=time + TICK_S / 2)
        return next(iter(before.readings(1)), None)

    def raised_under(self, events: Sequence[Entry], pairs: Sequence[str]) -> set[int]:
        """The ids of those events whose reading, the last one up to them, has this context."""
        held = has_context(self.connection, _body_of_its_reading(), pairs, "context")
        among = records.c.id.in_([event.row.id for event in events])
        return set(self.connection.scalars(select(records.c.id).where(among, *held)))

    def _newest(self, table: FromClause, limit: int, *conditions: Condition) -> list[Entry]:
        found = []
        for unit in self.units:
            own = select(*table.c[_COLUMNS]).where(*self._of(unit, table), *conditions)
            found += self._read(own.order_by(table.c.time.desc()).limit(limit))
        return sorted(found, key=lambda entry: (-entry.time, -entry.row.id))[:limit]

    def _emptied(self) -> "Past":
        return replace(self, since=self.until)

    def _read(self, query: Any) -> list[Entry]:
        return [Entry(row, parsed(row.body)) for row in self.connection.execute(query)]

    def _of(self, unit: Unit, table: FromClause = records) -> list[Condition]:
        return [*self._station(unit, table), table.c.time >= self.since, table.c.time < self.until]

    def _station(self, unit: Unit, table: FromClause) -> list[Condition]:
        names = {**unit._asdict(), "station": self.station}
        return [table.c[column] == name for column, name in names.items()]


def _body_of_its_reading() -> ColumnElement[str]:
    """Of the last reading up to an event in `records`."""
    reading = records.alias()
    last = select(reading.c.body).where(same_station(reading, records), reading.c.event.is_(None))
    last = last.where(reading.c.time <= records.c.time).order_by(reading.c.time.desc()).limit(1)
    return last.scalar_subquery()
