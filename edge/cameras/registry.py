"""Every camera driver by name. Each is imported only when device.yaml uses it."""

from importlib import import_module
from typing import Annotated

from edge.cameras.protocol import CameraSettings
from edge.config.section import chosen_by

DRIVERS = {
    "folder": "edge.cameras.folder",
    "rig": "edge.cameras.rig",
    "simulated": "edge.cameras.simulated",
}

AnyCameraSettings = Annotated[
    CameraSettings,
    chosen_by("driver", DRIVERS, lambda driver: import_module(DRIVERS[driver]).Settings),
]
