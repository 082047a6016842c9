"""The dashboard's templates, and what they may call."""

from typing import Any
from urllib.parse import urlencode

import orjson
from jinja2 import pass_context
from jinja2.runtime import Context

from edge.fleet.api.health import CONCERNS
from edge.fleet.api.stations import alarms_of
from edge.fleet.api.times import iso
from edge.fleet.charted import HEADLINES
from edge.fleet.loose import as_mapping, as_number
from edge.formats.records import Values
from edge.formats.words import number
from edge.web.pages import Pages

_LONGEST_TEXT = 160


def unit_path(row: Any) -> str:
    return f"/units/{row.site}/{row.device}"


def station_path(row: Any) -> str:
    return f"{unit_path(row)}/{row.station}"


def parsed(text: str | None) -> Values:
    return orjson.loads(text or "{}")


def brief(value: Any) -> str:
    """Any JSON on one short line."""
    if isinstance(value, dict):
        text = ", ".join(f"{name}: {brief(item)}" for name, item in value.items())
    elif isinstance(value, list):
        text = "; ".join(map(brief, value))
    else:
        text = ("yes" if value else "no") if isinstance(value, bool) else number(value)
    return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}…"


@pass_context
def _same_page(context: Context, **changes: Any) -> str:
    """A parameter of None is left out."""
    request = context["request"]
    kept = [(k, v) for k, v in request.query_params.multi_items() if v and k not in changes]
    given = [(name, value) for name, value in changes.items() if value is not None]
    return f"{request.url.path}?{urlencode(kept + given)}".rstrip("?")


pages = Pages("edge.fleet.dashboard")
pages.environment.globals |= {
    "CONCERNS": CONCERNS,
    "HEADLINES": HEADLINES,
    "same_page": _same_page,
}
pages.environment.filters |= {
    "alarms": alarms_of,
    "as_mapping": as_mapping,
    "as_number": as_number,
    "brief": brief,
    "iso": iso,
    "parsed": parsed,
    "station_path": station_path,
    "thousands": "{:,}".format,
    "unit_path": unit_path,
}
