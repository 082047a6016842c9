"""The one description of what a station offers the plant. Every server is built from it."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from edge.station.alarms import BLIND
from edge.station.settings import StationSettings
from edge.tasks.protocol import ValueSpec
from edge.tasks.registry import find_task

# Counters and codes keep to six digits, which a float32 holds exactly and any tool prints whole.
WRAP = 1_000_000
STATUSES = ("none", "ok", "uncertain", "invalid", "stale")
# The points that change with no new reading.
TICKING = ("heartbeat", "age_s")

Kind = Literal["state", "alarm", "value"]

_STATE = (
    ValueSpec("heartbeat", "integer", "s", "Counts seconds while the daemon runs"),
    ValueSpec("good", "boolean", None, "Whether the newest reading is ok and current"),
    ValueSpec("status", "string", None, "none, ok, uncertain, invalid or stale"),
    ValueSpec("reason", "string", None, "Why the newest reading is not ok"),
    ValueSpec("age_s", "number", "s", "The time since the newest reading was grabbed"),
    ValueSpec("seq", "integer", None, "The number of the newest reading's record"),
)


@dataclass(frozen=True)
class Point:
    station: str
    kind: Kind
    spec: ValueSpec
    # The key, where the point is one entry of a table.
    entry: str | None = None

    @cached_property
    def name(self) -> str:
        return self.spec.name if self.entry is None else f"{self.spec.name}.{self.entry}"


def describe(stations: Mapping[str, StationSettings]) -> list[Point]:
    points = []
    for name, settings in stations.items():
        task = find_task(settings.task)
        alarms = [
            (BLIND, "Several readings in a row were not ok, or none is current"),
            *((rule.name, f"The alarm on {rule.value}") for rule in task.alarms(settings)),
        ]
        points += [Point(name, "state", spec) for spec in _STATE]
        points += [Point(name, "alarm", ValueSpec(a, "boolean", None, text)) for a, text in alarms]
        points += [Point(name, "value", spec) for spec in task.values]
    return points


def text_code(text: str) -> int:
    """From the text alone, so that a label keeps its code in every model and on every device."""
    return zlib.crc32(text.encode(errors="surrogatepass")) % (WRAP - 1) + 1


def as_number(value: Any) -> float | None:
    """A text gives its code, and a list its length."""
    if isinstance(value, str):
        return text_code(value)
    if isinstance(value, list):
        return len(value)
    return value if isinstance(value, int | float) else None
