"""A model's fitted parts, each a dataclass, into its arrays and out again."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any, TypeVar

import numpy as np

from edge.inference.arrays import Array

Part = TypeVar("Part", bound=Any)


def pack(part: Any, prefix: str = "") -> dict[str, Array]:
    """The prefix and a field's name are the array's name in the file, so neither may change."""
    return {prefix + name: np.asarray(array) for name, array in vars(part).items()}


def unpack(kind: type[Part], stored: Mapping[str, Any], prefix: str = "") -> Part:
    """A field that an early model lacks keeps its default. Raises TypeError if it has none."""
    names = (field.name for field in fields(kind) if prefix + field.name in stored)
    return kind(**{name: stored[prefix + name] for name in names})
