"""Every camera driver by name. Each is imported only when it is used."""

from importlib import import_module
from types import ModuleType
from typing import Annotated

from edge.cameras.protocol import CameraSettings
from edge.config.section import chosen_by, wrong_keys
from edge.errors import InputError

DRIVERS = ("basler", "v4l2", "rtsp", "rig", "folder", "simulated")

# The package that each extra installs. An extra has its driver's name.
_EXTRAS = {"basler": "pypylon", "v4l2": "linuxpy", "rtsp": "av"}


def find_driver(driver: str) -> ModuleType:
    """Raises InputError if its extra is not installed."""
    try:
        return import_module(f"edge.cameras.{driver}")
    except ModuleNotFoundError as error:
        if str(error.name).partition(".")[0] != _EXTRAS.get(driver):
            raise
        raise InputError(
            f"{driver} needs {_EXTRAS[driver]}; "
            f"install the package perch-{driver}, or with pip, 'perch-edge[{driver}]'"
        ) from None


def _settings_of(driver: str) -> type[CameraSettings]:
    try:
        return find_driver(driver).Settings
    except InputError as error:
        raise wrong_keys([(("driver",), str(error))]) from None


AnyCameraSettings = Annotated[CameraSettings, chosen_by("driver", DRIVERS, _settings_of)]
