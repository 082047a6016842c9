"""The first argument of `measure` and `evaluate`: a model file, or a task that needs none."""

from pathlib import Path
from typing import Any

from edge.cli.viewpoint import read_viewpoint
from edge.errors import InputError
from edge.optics.geometry import Geometry
from edge.tasks.instrument import Instrument, load_instrument, read_model_and_task
from edge.tasks.registry import TASKS, find_task


def load_subject(
    subject: str, method: str | None, flags: dict[str, Any]
) -> tuple[Instrument, Geometry]:
    """Raises InputError."""
    if subject in TASKS:
        model, task = None, find_task(subject)
    else:
        model, task = read_model_and_task(Path(subject))
    viewpoint = read_viewpoint(task, **flags)
    if model is None:
        method = method or viewpoint.method
    instrument = load_instrument(task, viewpoint.options, model, method)
    if instrument.loaded is None:
        raise InputError(
            f"{task.name} by method {instrument.method} needs a model; "
            f"make one with 'perch train {task.name}' and name its file"
        )
    return instrument, viewpoint.geometry


def require_scale(instrument: Instrument, geometry: Geometry) -> None:
    if instrument.needs_scale and not geometry.has_scale:
        raise InputError(
            "the photos' scale is missing; give --mm-per-px, or a model calibrated on sieve results"
        )
