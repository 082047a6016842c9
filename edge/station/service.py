"""A part that runs beside the stations, such as a server for the plant or the link to an arm."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Protocol

from edge.config.section import Keys, Section
from edge.errors import PerchError
from edge.formats.records import Values
from edge.mqtt.settings import MqttSettings
from edge.station.settings import StationSettings
from edge.store.store import Store


class ServiceError(PerchError):
    """The machine lacks what a service needs, such as its port."""


@dataclass(frozen=True)
class Device:
    """What a service may use. It is built anew when its section, `mqtt` or a station changes."""

    data_dir: Path
    store: Store
    stations: Mapping[str, StationSettings]
    health: Callable[[], Values]
    mqtt: MqttSettings | None = None
    # Each station's last reading from before its present settings, model and camera.
    outdated: Mapping[str, Values | None] = field(default_factory=dict)


class Service(Protocol):
    """Building one acquires nothing: the one that it replaces stops before it starts."""

    def start(self) -> None:
        """Raises PerchError, such as for a port that is taken."""

    def stop(self) -> None:
        """Returns within 0.3 s."""

    def obey(self, command: Values) -> Values:
        """Answer one of its settings' COMMANDS. Raises PerchError."""


class ServiceSettings(Section):
    """A top-level section of device.yaml. The service is off, and not imported, without it."""

    COMMANDS: ClassVar[tuple[str, ...]] = ()

    def conflicts(self, stations: Mapping[str, StationSettings]) -> Iterable[tuple[Keys, str]]:
        """Each of its keys that does not fit the stations, with the reason."""
        return ()

    def build(self, device: Device) -> Service:
        raise NotImplementedError
