"""The JSON Schema of a record. `python -m edge.formats.schema` prints docs/record.schema.json."""

import json
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, TypeAdapter

from edge.formats.records import SCHEMA_VERSION, Status


class _Record(BaseModel):
    version: int = Field(
        alias="schema",
        ge=SCHEMA_VERSION,
        le=SCHEMA_VERSION,
        description="Rises only when a field is removed or changes its meaning.",
    )
    device: str = Field(description="The device's name when the record was made.")
    site: str = Field(description="The site's name when the record was made.")
    store: str = Field(description="Random, made with the database.")
    seq: int = Field(ge=1, description="Counts all the records of a store from 1.")
    run: str = Field(description="Random at each start of the daemon.")
    time: str = Field(
        pattern=r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$", description="UTC, by the device."
    )
    clock: Literal["synced", "unsynced"] = Field(description="Whether `time` can be trusted.")
    boot: str = Field(description="Random at each start of the machine.")
    uptime_s: float = Field(description="Seconds since that start. It never jumps.")
    station: str = Field(description="`device` for the device's own events.")
    values: dict[str, Any] = Field(description="A number that is not finite is null.")
    photo: str | None = Field(description="The evidence, as a path in the device's data folder.")
    durable: bool = Field(True, description="False if it was made while the disk took nothing.")
    omitted: list[str] = Field([], description="Values left out to keep the record under 64 KB.")


class ReadingRecord(_Record):
    """One measurement by one station."""

    kind: Literal["reading"]
    task: str
    method: str | None
    model: str | None = Field(description="The model's name and the start of its hash.")
    status: Status = Field(description="An `invalid` reading has no values.")
    reason: str | None = Field(description="Why the status is not `ok`.")
    alarms: list[str] = Field(description="The station's alarms that are raised.")
    context: dict[str, str] = Field(
        {}, description="What the plant had said, such as the order. Left out if there is none."
    )


class EventRecord(_Record):
    """Something that happened to a station or to the device."""

    kind: Literal["event"]
    event: str = Field(description="The event's name.")


def json_schema() -> dict[str, Any]:
    either = Annotated[ReadingRecord | EventRecord, Field(discriminator="kind")]
    generated = TypeAdapter[Any](either).json_schema()
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Perch record",
        "oneOf": generated["oneOf"],
        "$defs": generated["$defs"],
    }


if __name__ == "__main__":
    print(json.dumps(json_schema(), indent=2))
