"""The record: one numbered, immutable message."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from edge.clock import Moment

Status = Literal["ok", "uncertain", "invalid"]
Values = Mapping[str, Any]

DEVICE_STATION = "device"


@dataclass(frozen=True)
class Reading:
    """A reading before the store numbers it."""

    station: str
    moment: Moment
    task: str
    method: str | None
    model: str | None
    status: Status
    reason: str | None
    values: Values
    alarms: tuple[str, ...] = ()


@dataclass(frozen=True)
class Event:
    """An event before the store numbers it."""

    station: str
    moment: Moment
    event: str
    values: Values = field(default_factory=dict)
