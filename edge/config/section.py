"""The base of every section of device.yaml, and the types that sections share.

Scalars arrive as the text that was typed. Only the schema gives them a type.
"""

import difflib
import os
import re
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic_core import InitErrorDetails

from edge.formats.typed import with_decimal_point, with_slashes

Keys = tuple[str | int, ...]

_SECONDS = {"ms": 0.001, "s": 1, "min": 60, "h": 3600, "d": 86400}
_BYTES = {"kb": 10**3, "mb": 10**6, "gb": 10**9}


def wrong_keys(problems: Iterable[tuple[Keys, str]]) -> ValidationError:
    """An error for a validator to raise, so that each message gets the line of its own key."""
    details = [
        InitErrorDetails(type="value_error", loc=keys, input=None, ctx={"error": ValueError(text)})
        for keys, text in problems
    ]
    return ValidationError.from_exception_data("settings", details)


def unknown(kind: str, name: object, valid: Collection[str]) -> str:
    """Say that `name` is not one of `valid`, and which of them is nearest."""
    nearest = difflib.get_close_matches(str(name)[:100].lower(), valid, n=1, cutoff=0)
    if not nearest:
        return f"unknown {kind} '{name}'; none is defined"
    return f"unknown {kind} '{name}'; the nearest is '{nearest[0]}' (valid: {', '.join(valid)})"


class Section(BaseModel):
    """A mapping in device.yaml. A key that it does not declare is an error."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        if strangers := [key for key in given if key not in cls.model_fields]:
            # Finding the nearest key is slow.
            named = strangers[:20]
            raise wrong_keys(((key,), unknown("key", key, cls.model_fields)) for key in named)
        # A key with nothing after it counts as left out.
        return {
            key: _as_meant(key, value, cls.model_fields[key].annotation)
            for key, value in given.items()
            if value is not None
        }


def _as_meant(key: str, typed: Any, kind: Any) -> Any:
    """A choice in any letter case; a number with a decimal comma, or its key's percent sign."""
    if not isinstance(typed, str):
        return typed
    if get_origin(kind) is Literal:
        return typed.lower() if typed.lower() in get_args(kind) else typed
    if kind in (int, float):
        try:
            return with_decimal_point(
                typed.removesuffix("%").strip() if key.endswith("_pct") else typed
            )
        except ValueError as error:
            raise wrong_keys([((key,), str(error))]) from None
    # Through `| None` and Annotated.
    return _as_meant(key, typed, get_args(kind)[0]) if get_args(kind) else typed


def chosen_by(
    key: str, names: Collection[str], section_of: Callable[[str], type[Section]]
) -> PlainValidator:
    """Validate a mapping as the section that its `key` names, such as a camera by its driver."""

    def validate(given: Any, info: ValidationInfo) -> Section:
        if not isinstance(given, dict) or given.get(key) is None:
            typed = given.keys() - {key} if isinstance(given, dict) else ()
            if typos := difflib.get_close_matches(key, typed, n=1, cutoff=0.7):
                raise wrong_keys([((typos[0],), unknown("key", typos[0], [key]))])
            raise ValueError(f"needs the key '{key}', one of: {', '.join(names)}")
        if (name := str(given[key]).lower()) not in names:
            raise wrong_keys([((key,), unknown(key, given[key], names))])
        return section_of(name).model_validate({**given, key: name}, context=info.context)

    return PlainValidator(validate)


def _quantity(units: dict[str, Any], examples: str) -> BeforeValidator:
    def parse(given: Any) -> Any:
        if not isinstance(given, str):
            return given
        match = re.fullmatch(r"(\d+(?:\.\d+)?)\s*([a-z]+)", given.strip().lower())
        if not match or match[2] not in units:
            raise ValueError(f"'{given}' needs a number and a unit, such as {examples}")
        return float(match[1]) * units[match[2]]

    return BeforeValidator(parse)


def _check_name(name: str) -> str:
    # Names become topic levels and folder names.
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
        raise ValueError(f"'{name}' is not a name: use 1 to 64 letters, digits, - and _")
    return name


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    # Path.expanduser raises on a name such as "~frames".
    expanded = os.path.expanduser(with_slashes(str(path)))  # noqa: PTH111
    return (info.context or {}).get("folder", Path()) / expanded


Name = Annotated[str, AfterValidator(_check_name)]
LocalPath = Annotated[Path, AfterValidator(_beside_the_file)]
Seconds = Annotated[
    float, Field(ge=0.001, le=3650 * 86400), _quantity(_SECONDS, "200ms, 10s, 5min, 1h or 14d")
]
Bytes = Annotated[float, Field(ge=0), _quantity(_BYTES, "500MB or 2GB")]
