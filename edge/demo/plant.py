"""The demo's device: its device.yaml, and the models that it is taught at the start."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from edge.config.address import LOOPBACK
from edge.demo.cell import fit_parts
from edge.demo.line import fit_panels
from edge.demo.tour import free_port
from edge.inference.model import Model
from edge.inference.model_file import write_model
from edge.optics.frame import MAIN, Frame
from edge.optics.geometry import Geometry
from edge.simulation import belt, hall, parts
from edge.simulation.light import DAY, HOUR, WEEK
from edge.tasks.protocol import FitOptions
from edge.tasks.registry import default_method, find_method, find_task
from edge.tasks.sample import Sample

# In forty seconds the hall goes through two shifts, and the belt through six weeks.
HALL_SPEED = 16 * HOUR / 40
BELT_SPEED = 6 * WEEK / 40

# Another hall than the one that the demo watches.
_TEACHING_SEED = 1
_TEACHING_FRAMES = 24
_REGIONS = {**hall.REGIONS, **belt.REGIONS}

_DEVICE_YAML = """\
device: {{id: demo, site: hall, data_dir: data}}
cameras:
  hall: {{driver: simulated, scene: hall, speed: {hall_speed:g}}}
  belt: {{driver: simulated, scene: belt, speed: {belt_speed:g}}}
  press: {{driver: simulated, scene: panels}}
  cell: {{driver: simulated, scene: parts}}
stations:
  copper:
    title: Copper bin
    task: fill
    camera: hall
    model: bins.perch
    every: 500ms
    region: {copper}
  aluminium:
    title: Aluminium bin
    task: fill
    camera: hall
    model: bins.perch
    every: 500ms
    region: {aluminium}
  shredder:
    title: Shredder belt
    task: size
    camera: belt
    every: 1s
    region: {belt}
    mm_per_px: {mm_per_px:g}
  panels:
    title: Press outfeed
    task: defect
    camera: press
    model: panels.perch
    every: 2s
  table:
    title: Sorting table
    task: sort
    camera: cell
    model: parts.perch
    every: 1s
console:
  listen: {listen}
mqtt:
  url: {url}
  protocol: 3.1.1
  heartbeat: 1s
"""


def set_up(folder: Path, broker_url: str) -> Path:
    """Write the models and device.yaml, and return the path of the latter."""
    write_model(fit_bins(), folder / "bins.perch")
    write_model(fit_panels(), folder / "panels.perch")
    write_model(fit_parts(parts.TABLE_VIEWS), folder / "parts.perch")
    compile_the_size_method()
    text = _DEVICE_YAML.format(
        hall_speed=HALL_SPEED,
        belt_speed=BELT_SPEED,
        mm_per_px=belt.MM_PER_PX,
        url=broker_url,
        listen=f"{LOOPBACK}:{free_port()}",
        **{name: corners(name) for name in _REGIONS},
    )
    config = folder / "device.yaml"
    config.write_text(text)
    return config


def corners(region: str) -> str:
    """As device.yaml writes them."""
    return str([list(corner) for corner in _REGIONS[region]])


def fit_bins() -> Model:
    """One model for both bins, through the same fit as `perch train fill --backbone demo`."""
    task = find_task("fill")
    scene = hall.Hall(_TEACHING_SEED, fill_hours=5)
    samples = photograph_bins(scene, np.linspace(0, 2 / 3 * DAY, _TEACHING_FRAMES))
    fit = find_method(task, default_method(task)).fit
    return fit(samples, FitOptions(task.options(), backbone="demo"))


def photograph_bins(scene: hall.Hall, times: Iterable[float]) -> list[Sample]:
    """Each bin at each time, labelled with the truth and grouped by its stay."""
    samples = []
    for seconds in times:
        shot = scene.shoot(seconds)
        for name, truth in shot.truth.items():
            frames = {MAIN: Geometry(hall.REGIONS[name]).apply(Frame(shot.pixels))}
            where, group = f"{name} at {seconds:.0f} s", f"{name}-{truth.stay}"
            samples.append(
                Sample(where, where, (MAIN,), {"label": truth.label}, group, frames.copy)
            )
    return samples


def compile_the_size_method() -> None:
    """After an install, numba's first call takes seconds, which the tour should not wait out."""
    task = find_task("size")
    measure = find_method(task, default_method(task)).load(None, task.options())
    measure({MAIN: Frame(belt.Belt().shoot(0).pixels, belt.MM_PER_PX)})
