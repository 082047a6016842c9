"""Works out what the fleet lacks of one device. Touches neither database nor network.

A restored or cloned disk uses the same numbers again in another run, so gaps are found run by run.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from edge.fleet.collector import ranges
from edge.fleet.collector.ledger import Run
from edge.fleet.collector.ranges import Ranges

MOST_IN_REPLAY = 500
# A twin that has been silent for this long is taken to be gone.
_TWIN_SILENCE_S = 3600


class Gap(NamedTuple):
    store: str
    run: str
    state: str
    from_seq: int
    to_seq: int
    reason: str | None = None

    @property
    def size(self) -> int:
        return self.to_seq - self.from_seq + 1


@dataclass
class History:
    """`store`, `run` and `first_seq` are those of the device's newest status."""

    online: bool | None = None
    store: str | None = None
    run: str | None = None
    first_seq: int | None = None
    runs: list[Run] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)

    def holders(self, store: str, seq: int) -> set[str]:
        return {r.run for r in self.runs if r.store == store and ranges.holds(r.held, seq)}

    def twins(self, now: float) -> set[str]:
        """Runs that live beside the current one: clones that share its name, and take turns."""
        current = self._current()
        since = max(current.first_status_at or now, now - _TWIN_SILENCE_S) if current else now
        return {r.run for r in self.runs if r.run != self.run and (r.status_at or 0) > since}

    def on_this_disk(self) -> set[str]:
        """The current run, and the one that it follows."""
        current = self._current()
        if current is None:
            return set()
        earlier = (r for r in self.runs if r.store == current.store and r.held)
        return {current.run, *(r.run for r in earlier if r.top + 1 == current.head)}

    def _current(self) -> Run | None:
        return next((r for r in self.runs if (r.store, r.run) == (self.store, self.run)), None)


def find_gaps(history: History, verdicts: Iterable[Gap], now: float) -> list[Gap]:
    """`verdicts` name what the device has said that it cannot send."""
    lost: dict[tuple[str, str], dict[str | None, Ranges]] = defaultdict(lambda: defaultdict(list))
    back = history.on_this_disk()
    for gap in (*history.gaps, *verdicts):
        # A disk that was swapped out may have been put back.
        returned = gap.reason == "other_store" or (gap.reason == "overwritten" and gap.run in back)
        if gap.state == "lost" and not (returned and gap.store == history.store):
            lost[gap.store, gap.run][gap.reason].append([gap.from_seq, gap.to_seq])
    stores = defaultdict(list)
    for run in history.runs:
        stores[run.store].append(run)
    twins, gaps = history.twins(now), []
    for store, runs in stores.items():
        first_seq = (history.first_seq or 1) if store == history.store and not twins else 1
        found = []
        for name, holes in _holes(runs):
            reasons = lost[store, name]
            reasons["dropped"].append([1, first_seq - 1])
            for reason, marked in reasons.items():
                gone = ranges.within(holes, ranges.union(marked))
                found += [Gap(store, name, "lost", first, last, reason) for first, last in gone]
                holes = ranges.without(holes, gone)
            found += [Gap(store, name, "missing", first, last) for first, last in holes]
        gaps += [*found, *_doubts(runs, found, first_seq)]
    return gaps


def _holes(runs: list[Run]) -> Iterator[tuple[str, Ranges]]:
    """Those inside each run, and then those that lie in no run."""
    started = [run for run in runs if run.held]
    for run in started:
        if holes := ranges.without([[run.head, run.top]], run.held):
            yield run.run, holes
    extents = ranges.union([run.head, run.top] for run in started)
    yield "", ranges.without([[1, max(run.top for run in runs)]], extents)


def _doubts(runs: list[Run], gaps: list[Gap], first_seq: int) -> Iterator[Gap]:
    """A run may have begun below its lowest record, on numbers that another run has also used.

    Nothing that the fleet holds would show it. So the device is asked for what comes before.
    """
    held = ranges.union(part for run in runs for part in run.held)
    asked_or_gone = ranges.union(
        [gap.from_seq, gap.to_seq] for gap in gaps if gap.reason != "overwritten" and not gap.run
    )
    for run in runs:
        before = run.head - 1
        if not run.run or before < first_seq or run.start == run.head:
            continue
        # With no record yet, a run that goes on where the fleet's records end can wait for one.
        if ranges.holds(asked_or_gone, before) or not ranges.holds(held, run.head):
            continue
        forked = any(other.held and other.head < run.head <= other.held[-1][1] for other in runs)
        reach = MOST_IN_REPLAY if forked and run.held else 1
        yield Gap(run.store, run.run, "doubt", max(first_seq, run.head - reach), before)
