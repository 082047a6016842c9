"""Fitted parts, into a model's arrays and out again."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from typing import Any, TypeVar

import numpy as np

from edge.errors import InputError
from edge.inference.arrays import Array
from edge.inference.model import Model

Part = TypeVar("Part")


@contextmanager
def whole_model(model: Model | None) -> Iterator[Model]:
    """A part that the block misses is raised as InputError."""
    if model is None:
        raise InputError("defect needs a model; make one with `perch train defect`")
    try:
        yield model
    except KeyError:
        raise InputError(f"{model.name}: lacks parts of a defect model; train it again") from None


def pack(name: str, part: Any) -> dict[str, Array]:
    """`part` is a dataclass of arrays, or None."""
    arrays = {} if part is None else vars(part)
    return {f"{name}.{key}": np.asarray(array) for key, array in arrays.items()}


def unpack(name: str, kind: type[Part], arrays: Mapping[str, Array]) -> Part:
    keys = [field.name for field in fields(kind)]  # type: ignore[arg-type]
    return kind(*(arrays[f"{name}.{key}"] for key in keys))
