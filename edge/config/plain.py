"""YAML as plain values that can be sent, and written into another file without a change."""

from contextlib import suppress
from typing import Any

import yaml

from edge.config.loader import Loader

_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}


def plain_values(text: bytes | str) -> Any:
    """Raises yaml.YAMLError."""
    return _typed(yaml.load(text, Loader))


def plain_value(text: str) -> Any:
    """Typed on a command line: all but a list is as it stands, also with a colon or a hash sign.

    Raises yaml.YAMLError.
    """
    return plain_values(text) if text.startswith("[") else _typed(text)


def value_at(document: Any, dotted: str) -> Any:
    """None if there is no such key."""
    for key in dotted.split("."):
        document = document.get(key) if isinstance(document, dict) else None
    return document


def _typed(value: Any) -> Any:
    """A number or a truth where that is written as the same text, so that it gains no quotes."""
    if isinstance(value, dict):
        return {key: _typed(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(_typed, value))
    for kind in (int, float):
        with suppress(ValueError):
            if value and value[-1].isdigit() and str(kind(value)) == value:
                return kind(value)
    return _WORDS.get(value, value)
