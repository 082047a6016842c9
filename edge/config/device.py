"""The `device` section, which is all that a command needs to find the store or the daemon."""

import os
from pathlib import Path
from typing import Any

from pydantic import model_validator

from edge.config.reader import read_section
from edge.config.section import LocalPath, Name, Section
from edge.errors import InputError


class DeviceSettings(Section):
    id: Name
    site: Name
    data_dir: LocalPath = Path("/var/lib/perch")


class _DeviceAlone(Section):
    device: DeviceSettings

    @model_validator(mode="before")
    @classmethod
    def _leave_the_rest(cls, given: Any) -> Any:
        return {"device": given.get("device")} if isinstance(given, dict) else given


def last_good_path(config: Path) -> Path:
    return config.with_name(f"{config.name}.last-good")


def find_data_dir(config: Path) -> Path:
    """Loads no task or driver, and works while the file is broken. Raises InputError."""
    try:
        return read_section(config, _DeviceAlone).device.data_dir
    except InputError:
        if not os.access(last_good_path(config), os.R_OK):
            raise
    return read_section(last_good_path(config), _DeviceAlone).device.data_dir
