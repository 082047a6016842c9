"""Takes a model apart, for a method that cannot work without one."""

from collections.abc import Iterator
from contextlib import contextmanager

from edge.errors import InputError, PerchError
from edge.inference.model import Model


@contextmanager
def blaming(model: Model | None) -> Iterator[None]:
    """Parts that match their hashes may still not fit each other, and then any error can follow."""
    try:
        yield
    except Exception as error:
        if model is None or isinstance(error, PerchError):
            raise
        cause = f"{type(error).__name__}: {' '.join(str(error).split())[:100]}"
        raise InputError(f"{model.name}: the model fails ({cause}); train it again") from error


@contextmanager
def unpacking(task: str, model: Model | None) -> Iterator[Model]:
    """Raises InputError if there is no model, or if the block misses a part of it."""
    if model is None:
        raise InputError(f"{task} needs a model; make one with `perch train {task}`")
    try:
        yield model
    except (KeyError, TypeError, ValueError):
        raise InputError(f"{model.name}: lacks parts of a {task} model; train it again") from None
