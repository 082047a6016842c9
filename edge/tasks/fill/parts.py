"""The pieces of a fill model, into its arrays and out again."""

from dataclasses import fields
from typing import Any, TypeVar

from edge.inference.arrays import Array
from edge.inference.model import Model

Part = TypeVar("Part", bound=Any)


def arrays_of(*parts: Any) -> dict[str, Array]:
    return {name: array for part in parts for name, array in vars(part).items()}


def part_of(model: Model, kind: type[Part]) -> Part:
    """A field that the model has no array for keeps its default."""
    names = {field.name for field in fields(kind)} & model.arrays.keys()
    return kind(**{name: model.arrays[name] for name in names})
