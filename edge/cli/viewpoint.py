"""How photos are to be seen: by a station's settings, by flags, or by both."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from edge.cli.options import pairs
from edge.config.reader import explain
from edge.config.section import Section, unknown
from edge.errors import InputError
from edge.optics.geometry import Geometry
from edge.tasks.protocol import Task


@dataclass(frozen=True)
class Viewpoint:
    geometry: Geometry
    options: Section
    method: str | None = None


def read_viewpoint(
    task: Task,
    config: Path | None,
    station: str | None,
    mm_per_px: float | None,
    keys: Sequence[str],
    **flags: Any,
) -> Viewpoint:
    """Flags win over the station's settings. Raises InputError."""
    if mm_per_px is not None and not 0 < mm_per_px < math.inf:
        raise InputError(f"--mm-per-px: {mm_per_px:g} is no scale; give a number above 0")
    flagged = {key: flag for key, flag in flags.items() if flag is not None}
    given = _task_options(task, pairs(keys), flagged)
    if config is None and station is None:
        return Viewpoint(Geometry(mm_per_px=mm_per_px), given)
    if config is None or station is None:
        raise InputError("--config and --station go together; give both")

    from edge.settings import read_settings

    stations = read_settings(config).stations
    if station not in stations:
        raise InputError(f"{config}: {unknown('station', station, stations)}")
    settings = stations[station]
    geometry = replace(settings.geometry, mm_per_px=mm_per_px or settings.mm_per_px)
    if settings.task != task.name:
        return Viewpoint(geometry, given)
    overrides = {key: getattr(given, key) for key in given.model_fields_set}
    return Viewpoint(geometry, settings.model_copy(update=overrides), settings.method)


def _task_options(task: Task, keys: dict[str, str], flags: dict[str, Any]) -> Section:
    try:
        return task.options.model_validate(keys | flags)
    except ValidationError as error:
        detail = error.errors()[0]
        key = str(detail["loc"][0]) if detail["loc"] else ""
        if key not in flags:
            raise InputError(f"--set {key}: {explain(detail)}") from None
        known = key in task.options.model_fields
        problem = explain(detail) if known else f"does not apply to {task.name}; leave it out"
        raise InputError(f"--{key.removesuffix('_mm')}: {problem}") from None
