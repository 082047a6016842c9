"""What the console's pages share: their templates, and how a form reaches the settings."""

import json
import re
import zlib
from collections.abc import Iterable, Mapping
from typing import Annotated, TypeVar

from fastapi import Depends, HTTPException, Request

from edge.config.section import unknown
from edge.config.writer import Changes
from edge.console.fields import Field, exactly
from edge.console.kinds import value_label
from edge.errors import InputError
from edge.host import Host
from edge.web.pages import Pages

Item = TypeVar("Item")


def _stamp(shown: Mapping[str, str]) -> str:
    return str(zlib.crc32(json.dumps(shown).encode()))


_pages = Pages("edge.console")
_pages.environment.filters |= {"exactly": exactly, "value_label": value_label, "stamp": _stamp}
render = _pages.render


async def _typed(request: Request) -> dict[str, str]:
    async with request.form(max_files=0) as form:
        return {key: str(value) for key, value in form.items()}


Typed = Annotated[dict[str, str], Depends(_typed)]


def check_fresh(shown: Mapping[str, str], typed: Mapping[str, str]) -> None:
    """A form sends all of its fields, so an old one would undo later changes. Raises InputError."""
    if typed.get("stamp") != _stamp(shown):
        raise InputError(
            "These settings were changed elsewhere after this page was opened, so nothing was "
            "saved. Load the page again, and repeat your change."
        )


def find(kind: str, name: str, known: Mapping[str, Item]) -> Item:
    if name not in known:
        raise HTTPException(404, unknown(kind, name, known))
    return known[name]


def new_name(typed: str, kind: str, taken: Iterable[str]) -> str:
    """A name for topics and folders, from free text. Raises InputError."""
    name = re.sub(r"[^A-Za-z0-9_-]+", "-", typed.strip()).strip("-")[:64]
    if not name:
        raise InputError(f"Name: give the {kind} one that holds a digit, or a letter from a to z")
    if name in taken:
        raise InputError(f"Name: there is a {kind} '{name}' already; choose another")
    return name


def save(host: Host, changes: Changes, fields: Iterable[Field] = ()) -> None:
    """Raises PerchError, which names a wrong key as its form does, and no line of a file."""
    labels = {field.key: field.label for field in fields}

    def label(match: re.Match[str]) -> str:
        keys = match[1].split(".")
        return next((labels[key] for key in keys[::-1] if key in labels), match[1]) + ": "

    try:
        host.change_settings(changes)
    except InputError as error:
        place = rf"(?m)^{re.escape(str(host.config))}, line \d+: (\S+): "
        raise InputError(re.sub(place, label, str(error))) from None
