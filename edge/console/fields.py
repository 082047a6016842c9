"""The keys of a section as the fields of a form, and the changes that a filled form asks for."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from edge.config.section import Section

_UNITS = (("d", 86400), ("h", 3600), ("min", 60), ("s", 1))


@dataclass(frozen=True)
class Field:
    key: str
    label: str
    hint: str = ""
    kind: Literal["text", "duration", "list", "switch", "secret", "pasted"] = "text"
    # Labels by value.
    choices: Mapping[str, str] | None = None
    # Folded away under "More".
    rare: bool = False

    def text(self, value: Any) -> str:
        """As it would be typed."""
        if value is None or self.kind in ("secret", "pasted"):
            return ""
        if self.kind == "switch":
            return "true" if value else ""
        if self.kind == "duration":
            return exactly(value)
        parts = value if self.kind == "list" else [value]
        return ", ".join(f"{part:.10g}" if isinstance(part, float) else str(part) for part in parts)

    def value(self, typed: str) -> Any:
        """As device.yaml takes it. The section's schema does the checking."""
        if self.kind == "switch":
            return bool(typed)
        if self.kind == "secret":
            return typed or None
        if self.kind == "list":
            # "11,2" stays whole and is refused, since its comma may be a decimal one.
            return re.sub(r",\s|[x;]", " ", typed).split() or None
        return typed.strip() or None


def exactly(seconds: float) -> str:
    """A duration as device.yaml takes it."""
    whole = (f"{seconds / size:.0f}{unit}" for unit, size in _UNITS if seconds % size == 0)
    return next(whole, f"{seconds * 1000:.10g}ms")


def defaults(fields: Iterable[Field], section: type[Section]) -> dict[str, str]:
    declared = ((field, section.model_fields.get(field.key)) for field in fields)
    return {
        field.key: field.text(info.default) if info and not info.is_required() else ""
        for field, info in declared
    }


def texts(fields: Iterable[Field], section: Section) -> dict[str, str]:
    return {field.key: field.text(getattr(section, field.key, None)) for field in fields}


def changed(
    fields: Iterable[Field], shown: Mapping[str, str], typed: Mapping[str, str]
) -> dict[str, Any]:
    """Only what differs, so that the other keys stay as they were written. None removes a key."""
    return {
        field.key: field.value(typed.get(field.key, ""))
        for field in fields
        if typed.get(field.key, "") != shown.get(field.key, "")
    }
