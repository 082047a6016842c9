"""The sorting demo's device: its device.yaml, and the two models that it is taught at the start."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from edge.inference.model import Model
from edge.inference.model_file import write_model
from edge.optics.frame import Frame
from edge.simulation import parts
from edge.simulation.parts_shapes import PARTS, TRAYS
from edge.tasks.protocol import FitOptions
from edge.tasks.sample import Sample
from edge.tasks.sort import TASK
from edge.tasks.sort.labels import NO_PART
from edge.training.fitting import fit_model

_PHOTOS_A_KIND = 12

_DEVICE_YAML = """\
device: {{id: demo, site: cell, data_dir: data}}
cameras:
  cell: {{driver: simulated, scene: parts}}
stations:
  table: {{task: sort, camera: cell, model: parts.perch, every: 300ms, blind_after: 30}}
  shelf: {{task: sort, camera: cell, model: trays.perch, every: 300ms, blind_after: 30}}
{arm}  settle: 100ms
"""

_ARM_YAML = """\
arm:
  port: {port}
  work_area_mm: {work_area}
  parts: {{station: table, origin_mm: {table}}}
  trays: {{station: shelf, origin_mm: {shelf}}}
  places_by_sight: {{{places}}}
  reject_mm: {reject}
"""


def set_up(folder: Path, port: str) -> Path:
    """Write the models and device.yaml, and return the path of the latter."""
    write_model(fit_parts(parts.TABLE_VIEWS), folder / "parts.perch")
    write_model(fit_trays(), folder / "trays.perch")
    config = folder / "device.yaml"
    config.write_text(_DEVICE_YAML.format(arm=arm_section(port)))
    return config


def arm_section(port: str) -> str:
    return _ARM_YAML.format(
        port=port,
        work_area=[list(corner) for corner in parts.WORK_AREA],
        table=list(parts.TABLE_ORIGIN),
        shelf=list(parts.SHELF_ORIGIN),
        places=", ".join(f"{part}: {tray}" for part, tray in zip(PARTS, TRAYS, strict=True)),
        reject=list(parts.REJECT),
    )


def fit_parts(views: tuple[str, ...]) -> Model:
    random = np.random.default_rng(1)
    return _fit(views, (parts.on_table(shape, random) for shape in [*PARTS] * _PHOTOS_A_KIND))


def fit_trays() -> Model:
    random = np.random.default_rng(1)
    shapes = [*TRAYS] * _PHOTOS_A_KIND
    return _fit(("trays",), (parts.on_shelf(s, n % 4, random) for n, s in enumerate(shapes)))


def _fit(views: tuple[str, ...], things: Iterable[parts.Thing]) -> Model:
    """The same fit as `perch train sort --backbone demo`. It is shown no stranger."""
    samples = [sample_of(views, []), *(sample_of(views, [thing]) for thing in things)]
    return fit_model(TASK, None, samples, FitOptions(TASK.options(), backbone="demo"))


def sample_of(views: tuple[str, ...], things: Sequence[parts.Thing]) -> Sample:
    label = things[0].shape if things else NO_PART
    frames = {view: Frame(parts.photograph(view, things), parts.MM_PER_PX) for view in views}
    return Sample(label, label, views, {"label": label}, None, frames.copy)
