"""The API's answers, as OpenAPI describes them."""

from typing import Any, Generic, Literal, TypeVar

import orjson
from pydantic import BaseModel, ConfigDict, Field
from starlette.responses import Response

Item = TypeVar("Item")


class Json(Response):
    """Takes orjson's fragments, so that a stored message goes out without being parsed."""

    media_type = "application/json"

    def render(self, content: Any) -> bytes:
        return orjson.dumps(content)


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next: str | None = Field(description="The `cursor` of the next page; null on the last")


class Problem(BaseModel):
    error: str


class Device(BaseModel):
    device: str
    site: str
    online: bool = Field(description="False after a stop, a last will, or three missed heartbeats")
    last_seen: str | None
    attention: list[str] = Field(description="Its concerns, the most pressing first")
    in_service: bool = Field(description="False once it is retired, or replaced by a spare")
    unsent: int = Field(description="Records that wait on the device")
    missing: int = Field(description="Records that the fleet is asking for again")
    lost: int = Field(description="Records that can no longer be had")
    set_aside: int = Field(description="Its messages that could not be stored")
    status: dict[str, Any] | None = Field(description="Its last full status, as it was sent")


class Gap(BaseModel):
    state: Literal["missing", "lost"]
    store: str
    from_seq: int
    to_seq: int
    reason: str | None


class DeviceInFull(Device):
    gaps: list[Gap] = Field(description="The newest 200")


class Station(BaseModel):
    device: str
    site: str
    station: str
    title: str | None
    task: str | None
    model: str | None
    status: Literal["ok", "uncertain", "invalid", "stale"] | None
    reason: str | None
    time: str = Field(description="Of the newest reading; an estimate if the clock was unsynced")
    valid_for_s: float
    values: dict[str, Any] | None = Field(description="Null unless `status` is `ok`")
    alarms: list[str]
    context: dict[str, str]
    uncertain_pct: int = Field(description="The share of recent readings that were `uncertain`")


class Record(BaseModel):
    """A record as its device sent it, with every field that it had."""

    model_config = ConfigDict(extra="allow")

    device: str
    site: str
    store: str
    seq: int
    run: str
    time: str
    station: str
    kind: Literal["reading", "event"]
    corrected_time: str | None = Field(None, description="The true time, if the clock was wrong")


class SetAside(BaseModel):
    time: str
    topic: str
    reason: str
    size: int
    first_bytes: str = Field(description="Bytes that are not UTF-8 stand as `\\xNN`")
