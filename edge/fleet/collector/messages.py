"""Checks what devices send. Nothing that passes can upset either database."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, Literal, NamedTuple, TypeVar

import orjson
from pydantic import ConfigDict, Field, TypeAdapter, ValidationError
from typing_extensions import Required, TypedDict

from edge.fleet.unit import Unit
from edge.formats.records import SCHEMA_VERSION, Values
from edge.mqtt.connection import Message

Parsed = TypeVar("Parsed")

# The largest whole number that every reader of JSON keeps exact.
MAX_SEQ = 2**53
_MAX_BYTES = 65_536
_MAX_DEPTH = 32
_NAME = "[A-Za-z0-9_-]{1,64}"
_TOPIC = re.compile(f"perch/({_NAME})/({_NAME})/")
_ESCAPED_NUL = re.compile(rb"(?<!\\)(\\\\)*\\u0000")

_Name = Annotated[str, Field(pattern=f"^{_NAME}$")]
_Id = Annotated[str, Field(pattern=r"^[^\x00-\x1f]{1,64}$")]
_Text = Annotated[str, Field(max_length=256)]
_Count = Annotated[int, Field(ge=0, le=MAX_SEQ)]
_Seconds = Annotated[float, Field(ge=0, le=1e10)]


class _Common(TypedDict, total=False):
    __pydantic_config__ = ConfigDict(strict=True)  # type: ignore[misc]

    schema: Annotated[int, Field(ge=1, le=SCHEMA_VERSION)]
    clock: Literal["synced", "unsynced"]


class _Record(_Common, total=False):
    device: Required[_Name]
    site: Required[_Name]
    store: Required[_Id]
    seq: Required[Annotated[int, Field(ge=1, le=MAX_SEQ)]]
    run: Required[_Id]
    time: Required[str]
    station: Required[_Name]
    kind: Required[Literal["reading", "event"]]
    boot: _Id | None
    uptime_s: _Seconds | None
    event: _Id | None
    task: _Text | None
    model: _Text | None
    status: Literal["ok", "uncertain", "invalid"] | None
    reason: _Text | None
    values: dict[str, Any] | None
    alarms: Annotated[list[_Id], Field(max_length=100)]
    context: Annotated[dict[_Id, _Text], Field(max_length=100)]


class _Status(_Common, total=False):
    online: bool
    store: _Id | None
    run: _Id | None
    time: str
    first_seq: _Count | None
    sent_seq: _Count | None
    last_seq: _Count | None
    heartbeat_s: _Seconds | None
    former: Annotated[dict[_Id, _Count], Field(max_length=200)]


_RECORD, _STATUS = TypeAdapter(_Record), TypeAdapter(_Status)


class MalformedError(Exception):
    """Says why, in words for the dashboard."""


class Rejected(NamedTuple):
    message: Message
    reason: str


@dataclass(slots=True)
class Record:
    """`site` and `device` are the topic's. `id` is set, and `time` corrected, as it is stored."""

    site: str
    device: str
    station: str
    event: str | None
    time: float
    clock: str
    data: Values
    message: Message
    id: int = 0


class Status(NamedTuple):
    unit: Unit
    time: float | None
    data: Values
    message: Message


def parse_all(
    parse: Callable[[Message], Parsed], messages: Iterable[Message]
) -> tuple[list[Parsed], list[Rejected]]:
    parsed, rejected = [], []
    for message in messages:
        try:
            parsed.append(parse(message))
        except MalformedError as error:
            rejected.append(Rejected(message, str(error)))
    return parsed, rejected


def parse_record(message: Message) -> Record:
    """The names in it may differ from the topic's: a renamed device's older records do."""
    site, device, data = _read(message, _RECORD)
    event = data.get("event") if data["kind"] == "event" else None
    if data["kind"] == "event" and not event:
        raise MalformedError("event: an event needs its name")
    time, clock = _unix_s(data["time"]), data.get("clock", "synced")
    return Record(site, device, data["station"], event, time, clock, data, message)


def parse_status(message: Message) -> Status:
    site, device, data = _read(message, _STATUS)
    if (data.get("site", site), data.get("device", device)) != (site, device):
        raise MalformedError("its device or site differs from its topic")
    if "online" not in data and "store" not in data:
        raise MalformedError("a status needs 'online' or 'store'")
    time = _unix_s(data["time"]) if "time" in data else None
    return Status(Unit(site, device), time, data, message)


def sender(topic: str) -> Unit | None:
    names = _TOPIC.match(topic)
    return Unit(*names.groups()) if names else None


def _read(message: Message, shape: TypeAdapter[Any]) -> tuple[str, str, dict[str, Any]]:
    topic, payload, _ = message
    if not (names := _TOPIC.match(topic)):
        raise MalformedError("its topic's site or device is not a name")
    if len(payload) > _MAX_BYTES:
        raise MalformedError("over 64 KB")
    try:
        data = orjson.loads(payload)
        shape.validator.validate_python(data)
    except orjson.JSONDecodeError:
        raise MalformedError("not JSON in UTF-8") from None
    except ValidationError as error:
        first = error.errors()[0]
        raise MalformedError(f"{(*first['loc'], 'message')[0]}: {first['msg']}") from None
    if b"\\u0000" in payload and _ESCAPED_NUL.search(payload):
        raise MalformedError("holds a NUL character")
    if payload.count(b"{") + payload.count(b"[") > _MAX_DEPTH and _deeper(data, _MAX_DEPTH):
        raise MalformedError(f"nested more than {_MAX_DEPTH} deep")
    return names[1], names[2], data


def _deeper(value: Any, depth: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    items = value.values() if isinstance(value, dict) else value
    return depth == 0 or any(_deeper(item, depth - 1) for item in items)


def _unix_s(text: str) -> float:
    try:
        moment = datetime.fromisoformat(text.replace("Z", "+00:00"))
        if moment.tzinfo and 1900 <= moment.year < 9000:
            return moment.timestamp()
    except ValueError:
        pass
    raise MalformedError("time: needs the form 2027-01-02T07:00:00.000Z")
