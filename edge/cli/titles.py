"""The stations' titles, read without loading a task or a driver."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import model_validator

from edge.config.device import last_good_path
from edge.config.reader import read_section
from edge.config.section import Section
from edge.errors import InputError


class _Titles(Section):
    titles: dict[str, str | None]

    @model_validator(mode="before")
    @classmethod
    def _leave_the_rest(cls, given: Any) -> Any:
        try:
            stations = given.get("stations") or {}
            return {"titles": {name: keys.get("title") for name, keys in stations.items()}}
        except AttributeError:
            raise ValueError("the stations are no mappings") from None


def read_titles(config: Path) -> dict[str, str | None]:
    """From the last good copy while the file is broken. Records need no title to be exported."""
    for path in (config, last_good_path(config)):
        with suppress(InputError):
            return read_section(path, _Titles).titles
    return {}
