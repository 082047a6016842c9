"""Figures as people read them."""

from typing import Any


def number(value: Any) -> str:
    """Four significant digits of a float. Anything else is left as it is."""
    if value is None:
        return "-"
    return f"{float(f'{value:.4g}'):g}" if isinstance(value, float) else str(value)


def byte_size(count: float) -> str:
    for unit, size in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= size:
            return f"{count / size:.{0 if count >= 10 * size else 1}f} {unit}"
    return f"{count:.0f} bytes"


def duration(seconds: float) -> str:
    for unit, size in (("d", 86400), ("h", 3600), ("min", 60)):
        if abs(seconds) >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.{0 if abs(seconds) >= 2 else 1}f} s"
