"""The query parameters that the API and the pages share."""

import base64
import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, AwareDatetime, BaseModel, Field, model_validator

from edge.config.section import Name, unknown
from edge.errors import InputError

MOST_ITEMS = 1000

_MOST_CONTEXT_KEYS = 16


def _check_pair(pair: str) -> str:
    if not (parts := re.fullmatch(r"([A-Za-z0-9_-]{1,64}) *[:=] *([^\x00]{1,200})", pair.strip())):
        raise InputError("context: needs a key, a colon and its text, such as order:4711")
    return f"{parts[1]}:{parts[2]}"


Word = Annotated[str, Field(max_length=200, pattern=r"^[^\x00]*$")]
Pairs = Annotated[
    list[Annotated[str, AfterValidator(_check_pair)]],
    Field(
        default_factory=list,
        max_length=_MOST_CONTEXT_KEYS,
        description="Plant context, as `order:4711`. Repeat it to ask for several keys at once",
    ),
]
Instant = Annotated[AwareDatetime, Field(examples=["2027-01-02T07:00:00Z"])]


class Parameters(BaseModel):
    """An empty parameter counts as left out. An unknown one is refused, as it filters nothing."""

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, given: dict[str, Any]) -> dict[str, Any]:
        if strangers := [name for name in given if name not in cls.model_fields]:
            raise InputError(unknown("parameter", strangers[0], cls.model_fields))
        return {
            name: [item for item in value if item] if isinstance(value, list) else value
            for name, value in given.items()
            if value != ""
        }


class Paging(Parameters):
    limit: Annotated[int, AfterValidator(lambda limit: min(limit, MOST_ITEMS))] = Field(
        100, ge=1, description=f"The most items on a page. None has over {MOST_ITEMS:,}"
    )
    cursor: str | None = Field(None, max_length=400, description="`next` of the page before")

    def after_id(self) -> int:
        return int(self._place(r"\d{1,18}")[0]) if self.cursor else 0

    def after_names(self, count: int) -> list[str]:
        return self._place("/".join([r"[\w-]+"] * count)) if self.cursor else [""] * count

    def _place(self, pattern: str) -> list[str]:
        text = from_base64(self.cursor or "")
        if not re.fullmatch(pattern, text, re.ASCII):
            raise InputError("cursor: give 'next' of the page before, or leave it out")
        return text.split("/")


class OfUnits(Parameters):
    site: Name | None = None
    device: Name | None = None


class OfRecords(OfUnits):
    station: Name | None = Field(None, description="A unit's own events have the station `device`")
    kind: Literal["reading", "event"] | None = None
    event: Word | None = Field(None, description="An event's name, such as `emptied`")
    status: Literal["ok", "uncertain", "invalid"] | None = None
    since: Instant | None = Field(None, description="From this time on; a corrected time counts")
    until: Instant | None = Field(None, description="Before this time")
    context: Pairs


def cursor_at(*place: object) -> str:
    return to_base64("/".join(map(str, place)))


def to_base64(text: str) -> str:
    return base64.urlsafe_b64encode(text.encode()).decode().rstrip("=")


def from_base64(text: str) -> str:
    """Empty if it is none."""
    try:
        return base64.b64decode(
            text.rstrip("=") + "=" * (-len(text.rstrip("=")) % 4), b"-_", True
        ).decode()
    except ValueError:
        return ""
