"""What a fill station remembers between readings, and how that is stored."""

from dataclasses import dataclass, field

import numpy as np

from edge.clock import Moment
from edge.formats.records import Values
from edge.inference.arrays import Array
from edge.tasks.fill.emptying import Fall
from edge.tasks.fill.forecast import Scatter
from edge.tasks.fill.rhythm import HOUR_S, WEEK_H, Rhythm
from edge.tasks.fill.smoothing import Smoother

_VERSION = 1
_PARTS = {
    "smoother": Smoother,
    "moment": Moment,
    "fall": Fall,
    "rhythm": Rhythm,
    "scatter": Scatter,
}


@dataclass
class Bay:
    # None until a bin has been seen.
    smoother: Smoother | None = None
    # When the smoother last moved.
    moment: Moment | None = None
    present: bool | None = None
    # Readings in a row that speak against `present`.
    streak: int = 0
    # Whether the bin has been away since the smoother last moved.
    interrupted: bool = False
    ever_synced: bool = False
    # A clock that loses its time server still knows the hour, until the next start.
    synced_boot: str | None = None
    fall: Fall | None = None
    rhythm: Rhythm = field(default_factory=Rhythm)
    scatter: Scatter = field(default_factory=Scatter)

    def rates(self, moment: Moment) -> Array:
        if self.knows_the_hour(moment):
            return self.rhythm.rates()
        return np.full(WEEK_H, self.rhythm.mean_rate())

    def knows_the_hour(self, moment: Moment) -> bool:
        # A clock that is never synced still keeps a week of its own.
        return moment.boot == self.synced_boot or not self.ever_synced

    def note_clock(self, moment: Moment) -> None:
        """At the first sync, move what was learnt before it to its true hours."""
        if not moment.synced:
            return
        if not self.ever_synced and self.moment and self.moment.boot == moment.boot:
            step_s = moment.unix_s - self.moment.unix_s - (moment.uptime_s - self.moment.uptime_s)
            sums = self.rhythm.risen, self.rhythm.watched_h
            self.rhythm = Rhythm(*np.roll(sums, round(step_s / HOUR_S), axis=1).tolist())
        self.ever_synced, self.synced_boot = True, moment.boot


def to_state(bay: Bay) -> Values:
    parts = {name: vars(part) for name in _PARTS if (part := getattr(bay, name))}
    return {"version": _VERSION, **vars(bay), **parts}


def from_state(state: Values) -> Bay:
    if state.get("version") != _VERSION:
        return Bay()
    parts = {name: kind(**state[name]) for name, kind in _PARTS.items() if state.get(name)}
    return Bay(**{key: value for key, value in state.items() if key != "version"} | parts)
