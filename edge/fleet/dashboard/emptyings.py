"""How well a bin is used: its level at each emptying, and its time overfilled."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from edge.fleet.dashboard.past import Entry, Past
from edge.fleet.loose import as_number

_EVENTS = ("emptied", "overfilled", "overfilled_cleared")
_MOST_EVENTS = 1000


@dataclass(frozen=True)
class Usage:
    """`emptyings` has the newest first. With very many events, `since` is later than was asked."""

    since: float
    emptyings: list[Entry]
    overfilled_s: float

    @property
    def levels(self) -> list[float]:
        found = (as_number(entry.values.get("from_pct")) for entry in self.emptyings)
        return [level for level in found if level is not None]

    @property
    def mean_level(self) -> float | None:
        return fmean(self.levels) if self.levels else None


def usage(past: Past, context: Sequence[str]) -> Usage:
    """An emptying, and a spell of being overfilled, have the context in which they began."""
    events = past.events(_MOST_EVENTS, *_EVENTS)
    since = events[-1].time if len(events) == _MOST_EVENTS else past.since
    wanted = past.raised_under(events, context) if context else {event.row.id for event in events}
    first = past.reading_at(since)
    was_over = first and "overfilled" in first.record.get("alarms", ()) and first.has(context)
    began, spells_s = since if was_over else None, []
    for event in reversed(events):
        if event.row.event == "overfilled" and began is None and event.row.id in wanted:
            began = event.time
        elif event.row.event == "overfilled_cleared" and began is not None:
            spells_s.append(event.time - began)
            began = None
    # Nothing is known of the time after the last reading.
    spells_s += [past.until - began] if began is not None else []
    emptyings = [one for one in events if one.row.event == "emptied" and one.row.id in wanted]
    return Usage(since, emptyings, sum(spells_s))
