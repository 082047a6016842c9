"""The name of one device in a fleet."""

from typing import NamedTuple


class Unit(NamedTuple):
    """Two sites may each have a device of the same name, so it takes both."""

    site: str
    device: str

    def __str__(self) -> str:
        return f"{self.site}/{self.device}"
