"""What every defect method asks of a model."""

from collections.abc import Iterator
from contextlib import contextmanager

from edge.errors import InputError
from edge.inference.model import Model


@contextmanager
def whole_model(model: Model | None) -> Iterator[Model]:
    """A part that the block misses is raised as InputError."""
    if model is None:
        raise InputError("defect needs a model; make one with `perch train defect`")
    try:
        yield model
    except KeyError:
        raise InputError(f"{model.name}: lacks parts of a defect model; train it again") from None
