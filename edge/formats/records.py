"""The record: one numbered, immutable message."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timezone
from typing import Any, Literal

from edge.clock import Moment

Status = Literal["ok", "uncertain", "invalid"]
Values = Mapping[str, Any]

DEVICE_STATION = "device"
# The event with the names, types and units of a station's values.
DESCRIBED = "described"
SCHEMA_VERSION = 1
# Under 64 KB with room for the topic, and for what `latest` adds.
MAX_RECORD_BYTES = 63_000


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
    context: Values = field(default_factory=dict)


@dataclass(frozen=True)
class Event:
    """An event before the store numbers it."""

    station: str
    moment: Moment
    event: str
    values: Values = field(default_factory=dict)


@dataclass(frozen=True)
class Origin:
    """What all the records of one run share."""

    device: str
    site: str
    store: str
    run: str
    # False for a store in memory.
    durable: bool = True


def numbered(entry: Reading | Event, origin: Origin, seq: int, photo: str | None) -> Values:
    """The record of `entry`, in plain JSON types. edge.formats.schema describes each field."""
    record: dict[str, Any] = {
        "schema": SCHEMA_VERSION,
        "device": origin.device,
        "site": origin.site,
        "store": origin.store,
        "seq": seq,
        "run": origin.run,
        **time_fields(entry.moment),
        "station": entry.station,
    }
    if not origin.durable:
        record["durable"] = False
    if isinstance(entry, Reading):
        record |= {
            "kind": "reading",
            "task": entry.task,
            "method": entry.method,
            "model": entry.model,
            "status": entry.status,
            "reason": entry.reason,
            "values": {} if entry.status == "invalid" else _plain(entry.values),
            "alarms": list(entry.alarms),
        }
        if entry.context:
            record["context"] = dict(entry.context)
    else:
        record |= {"kind": "event", "event": entry.event, "values": _plain(entry.values)}
    record["photo"] = photo
    return _within_limit(record)


def time_fields(moment: Moment) -> Values:
    utc = datetime.fromtimestamp(moment.unix_s, timezone.utc)
    return {
        "time": utc.isoformat(timespec="milliseconds").replace("+00:00", "Z"),
        "clock": "synced" if moment.synced else "unsynced",
        "boot": moment.boot,
        "uptime_s": round(moment.uptime_s, 3),
    }


def parse_time(text: str) -> datetime:
    """From a record's `time`. Raises ValueError."""
    # Python 3.10 does not read the Z.
    return datetime.fromisoformat(text.replace("Z", "+00:00"))


def _within_limit(record: dict[str, Any]) -> Values:
    """Leave out the largest values until the record fits: a broker would refuse it for ever."""
    values = record["values"]
    while values and len(to_json(record)) > MAX_RECORD_BYTES:
        largest = max(values, key=lambda name: len(to_json(values[name])))
        del values[largest]
        record.setdefault("omitted", []).append(largest)
    return record


def to_json(message: Any) -> str:
    """Strict JSON in ASCII, so that its length is its size in bytes."""
    return json.dumps(_plain(message), separators=(",", ":"), allow_nan=False)


def _plain(value: Any) -> Any:
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Mapping):
        return {str(name): _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    # A task's numpy scalar or array.
    return _plain(value.tolist())
