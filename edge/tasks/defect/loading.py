"""Fitted parts, into a model's arrays and out again."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any, TypeVar

import numpy as np

from edge.inference.arrays import Array

Part = TypeVar("Part")


def pack(name: str, part: Any) -> dict[str, Array]:
    """`part` is a dataclass of arrays, or None."""
    arrays = {} if part is None else vars(part)
    return {f"{name}.{key}": np.asarray(array) for key, array in arrays.items()}


def unpack(name: str, kind: type[Part], arrays: Mapping[str, Array]) -> Part:
    keys = [field.name for field in fields(kind)]  # type: ignore[arg-type]
    return kind(*(arrays[f"{name}.{key}"] for key in keys))
