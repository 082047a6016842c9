"""The hall's device: its device.yaml and its models."""

from pathlib import Path

from edge.config.address import LOOPBACK
from edge.demo.models import fit_bins, fit_panels, fit_parts
from edge.demo.tour import free_port
from edge.inference.model_file import write_model
from edge.optics.frame import MAIN, Frame
from edge.simulation import belt, hall, parts
from edge.simulation.light import HOUR, WEEK
from edge.tasks.registry import default_method, find_method, find_task

# In forty seconds the hall goes through two shifts, and the belt through six weeks.
HALL_SPEED = 16 * HOUR / 40
BELT_SPEED = 6 * WEEK / 40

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


def compile_the_size_method() -> None:
    """After an install, numba's first call takes seconds, which the tour should not wait out."""
    task = find_task("size")
    measure = find_method(task, default_method(task)).load(None, task.options())
    measure({MAIN: Frame(belt.Belt().shoot(0).pixels, belt.MM_PER_PX)})
