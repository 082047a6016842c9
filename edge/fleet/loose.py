"""Reads what a device sent. Inside `values`, and in most of a status, any JSON can stand."""

from typing import Any

# Beyond this, sums overflow and a date cannot be written.
_LARGEST = 1e15


def as_mapping(given: Any) -> dict[str, Any]:
    return given if isinstance(given, dict) else {}


def as_list(given: Any) -> list[Any]:
    return given if isinstance(given, list) else []


def as_number(given: Any) -> float | None:
    return float(given) if type(given) in (int, float) and abs(given) < _LARGEST else None


def as_text(given: Any) -> str | None:
    return given if isinstance(given, str) and given else None
