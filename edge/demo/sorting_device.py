"""The sorting demo's device: its device.yaml and its two models."""

from pathlib import Path

from edge.demo.models import fit_parts, fit_trays
from edge.inference.model_file import write_model
from edge.simulation import parts
from edge.simulation.parts_shapes import PARTS, TRAYS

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
