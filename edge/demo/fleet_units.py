"""The fleet demo's units: real daemons on simulated cameras, one of them with its lens covered."""

from pathlib import Path

import cv2
import numpy as np

from edge.appliance import Appliance
from edge.demo.hall_device import BELT_SPEED, HALL_SPEED, compile_the_size_method, corners
from edge.demo.models import fit_bins, fit_panels
from edge.inference.model_file import write_model
from edge.settings_file import SettingsFile
from edge.simulation import belt

_DEVICE_YAML = """\
device: {{id: {device}, site: {site}, data_dir: data}}
cameras:
  main: {{{camera}}}
stations:
{stations}\
mqtt: {{url: '{url}', protocol: 3.1.1, heartbeat: 5s}}
fleet: {{root_key: '{root_key}', upload_photos: true}}
"""
# On a slow machine, a reading that is a little late should raise no concern.
_STATION = "  {name}: {{camera: main, valid_for: 30s, {keys}}}\n"

_BIN = "task: fill, model: ../bins.perch, every: 2s"
_BELT = f"task: size, every: 3s, region: {corners('belt')}, mm_per_px: {belt.MM_PER_PX:g}"

# By site and id: the keys of its camera, and those of each station.
_UNITS = {
    ("plant-a", "press-1"): (
        f"driver: simulated, scene: hall, speed: {HALL_SPEED / 4:g}",
        {
            "copper": f"title: Copper, {_BIN}, region: {corners('copper')}",
            "aluminium": f"title: Aluminium, {_BIN}, region: {corners('aluminium')}",
        },
    ),
    ("plant-a", "press-2"): (
        "driver: simulated, scene: panels",
        {"panels": "title: Press outfeed, task: defect, model: ../panels.perch, every: 3s"},
    ),
    ("plant-b", "shredder"): (
        f"driver: simulated, scene: belt, speed: {BELT_SPEED:g}",
        {"belt": f"title: Shredder belt, {_BELT}"},
    ),
    ("plant-b", "yard"): (
        "driver: folder, path: ../covered, loop: true",
        {"mixed": f"title: Mixed scrap, {_BIN}, blind_after: 2"},
    ),
}


class SimulatedUnit(Appliance):
    """It shares its process with the others, so a restart must not end that."""

    wants_restart = False

    def __init__(self, config: Path) -> None:
        file = SettingsFile(config)
        super().__init__(file, file.read(), cycles=None)

    def restart(self) -> None:
        self.wants_restart = True


def set_up(folder: Path, broker_url: str, root_key: str) -> list[Path]:
    """Write the models and a folder for each unit, and return the path of each device.yaml."""
    write_model(fit_bins(), folder / "bins.perch")
    write_model(fit_panels(), folder / "panels.perch")
    compile_the_size_method()
    (folder / "covered").mkdir()
    cv2.imwrite(str(folder / "covered" / "black.png"), np.zeros((240, 320, 3), np.uint8))
    configs = []
    for (site, device), (camera, stations) in _UNITS.items():
        listed = "".join(_STATION.format(name=name, keys=keys) for name, keys in stations.items())
        names = {"site": site, "device": device, "url": broker_url, "root_key": root_key}
        (folder / device).mkdir()
        configs.append(config := folder / device / "device.yaml")
        config.write_text(_DEVICE_YAML.format(camera=camera, stations=listed, **names))
    return configs
