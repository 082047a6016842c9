"""A station's present state and its records, as the pages word them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

from edge import clock
from edge.console.history import unix_s
from edge.console.kinds import Kind, kind_of
from edge.diagnosis.cures import CURES
from edge.formats.records import Values
from edge.host import Host
from edge.station.settings import StationSettings
from edge.web.charts import Points
from edge.web.teaching import labels

# A pause this many times the usual one breaks the line of a trend.
_GAP = 6


@dataclass(frozen=True)
class Standing:
    name: str
    settings: StationSettings
    newest: Values | None
    # Since the last start or change of its settings.
    has_measured: bool
    needs_teaching: bool
    # The camera's or the model's own account of a fault.
    problem: str | None

    @property
    def title(self) -> str:
        return self.settings.title or self.name

    @property
    def kind(self) -> Kind:
        return kind_of(self.settings.task)

    @property
    def can_be_labelled(self) -> bool:
        return self.settings.task in labels.TASKS

    @property
    def headline(self) -> str:
        return headline(self.newest) if self.newest else "No reading yet"

    @property
    def is_stale(self) -> bool:
        """An old reading must not pass for the present."""
        if self.newest is None or not self.has_measured:
            return True
        age_s = clock.now().uptime_s - self.newest["uptime_s"]
        return self.settings.trigger == "timer" and bool(age_s > self.settings.valid_for_s)

    @property
    def badge(self) -> tuple[str, str]:
        """A class and a text."""
        if self.needs_teaching:
            return "warn", "needs teaching"
        if self.newest is None:
            return "", "waiting"
        if self.is_stale:
            return "warn", "out of date"
        return self.newest["status"], self.newest["status"]

    @property
    def reason(self) -> str | None:
        """A model may have come since the newest reading."""
        reason = self.newest and self.newest["reason"]
        if reason in (None, "no_model"):
            return "no_model" if self.needs_teaching else None
        return str(reason)

    @property
    def cure(self) -> str | None:
        other = f"The reading is not to be relied on: {spoken(self.reason or '')}."
        return self.reason and CURES.get(self.reason, other)


def standing_of(host: Host, name: str) -> Standing:
    """Raises InputError."""
    station = host.station(name)
    newest = host.store.latest().get(name)
    # An earlier station of this name may have had another task, and an earlier store other seqs.
    ours = station.settings.task, host.store.origin.store
    if newest and (newest["task"], newest["store"]) != ours:
        newest = None
    problem = station.feed.problem or station.equipment.problem
    untaught = station.equipment.instrument.loaded is None
    return Standing(
        name, station.settings, newest, station.last_seen is not None, untaught, problem
    )


def spoken(key: str) -> str:
    return key.replace("_", " ")


def headline(record: Values) -> str:
    if record["kind"] == "event":
        return spoken(record["event"]).capitalize()
    if record["status"] == "invalid":
        return spoken(record["reason"]).capitalize()
    return kind_of(record["task"]).headline(record["values"])


def points_of(readings: Sequence[Values], value: str, status: str = "ok") -> Points:
    """Only readings of this status are on the line, and it bridges no outage."""
    times = [unix_s(reading) for reading in readings]
    pauses = [later - earlier for earlier, later in pairwise(times)]
    longest = _GAP * median(pauses or [0])
    points: list[tuple[float, float | None]] = []
    for time, pause, reading in zip(times, [0, *pauses], readings, strict=False):
        if pause > longest:
            points.append((time, None))
        points.append((time, reading["values"].get(value) if reading["status"] == status else None))
    return points
