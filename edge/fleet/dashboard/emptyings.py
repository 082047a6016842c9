"""How well a bin is used: its level at each emptying, and its time overfilled."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from edge.fleet.api.loose import as_number
from edge.fleet.dashboard.past import TICK_S, Entry, Past
from edge.fleet.tables import records

_EVENTS = ("emptied", "overfilled", "overfilled_cleared")
_MOST_EVENTS = 3000


@dataclass(frozen=True)
class Usage:
    """`emptyings` has the newest first. With very many events, `since` is later than was asked."""

    since: float
    emptyings: list[Entry]
    overfilled_s: float
    overfillings: int

    @property
    def levels(self) -> list[float]:
        found = (as_number(entry.values.get("from_pct")) for entry in self.emptyings)
        return [level for level in found if level is not None]

    @property
    def mean_level(self) -> float | None:
        return fmean(self.levels) if self.levels else None


def usage(past: Past, context: Sequence[str]) -> Usage:
    """An event has the context of the reading that raised it."""
    events = past.events(_MOST_EVENTS, records.c.event.in_(_EVENTS))
    since = events[-1].time if len(events) == _MOST_EVENTS else past.since

    def counts(time: float) -> bool:
        reading = past.reading_at(time) if context else None
        return not context or bool(reading and reading.has(context))

    before = past.reading_at(since - TICK_S)
    began = since if before and "overfilled" in before.record.get("alarms", ()) else None
    spells = []
    for event in reversed(events):
        if event.row.event == "overfilled" and began is None:
            began = event.time
        elif event.row.event == "overfilled_cleared" and began is not None:
            spells.append((began, event.time))
            began = None
    # Nothing is known of the time after the last record.
    spells += [(began, past.until)] if began is not None else []
    lengths = [end - start for start, end in spells if counts(start)]
    emptyings = [event for event in events if event.row.event == "emptied" and counts(event.time)]
    return Usage(since, emptyings, sum(lengths), len(lengths))
