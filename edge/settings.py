"""All of device.yaml, put together from the sections that each part brings."""

from pathlib import Path

from pydantic import Field, model_validator

from edge.arm.settings import ArmSettings
from edge.cameras.registry import AnyCameraSettings
from edge.config.console import ConsoleSettings
from edge.config.device import DeviceSettings
from edge.config.fleet import FleetSettings
from edge.config.reader import read_section
from edge.config.section import Keys, Name, Section, unknown, wrong_keys
from edge.formats.records import DEVICE_STATION
from edge.mqtt.settings import MqttSettings
from edge.plant.settings import ContextSettings, MetricsSettings, ModbusSettings, OpcUaSettings
from edge.station.service import ServiceSettings
from edge.station.settings import AnyStationSettings
from edge.store.settings import StorageSettings


class Settings(Section):
    device: DeviceSettings
    cameras: dict[Name, AnyCameraSettings] = Field(default_factory=dict)
    stations: dict[Name, AnyStationSettings] = Field(default_factory=dict)
    mqtt: MqttSettings | None = None
    console: ConsoleSettings | None = None
    fleet: FleetSettings | None = None
    modbus: ModbusSettings | None = None
    opcua: OpcUaSettings | None = None
    metrics: MetricsSettings | None = None
    context: ContextSettings | None = None
    arm: ArmSettings | None = None
    storage: StorageSettings = Field(default_factory=StorageSettings)

    @property
    def services(self) -> dict[str, ServiceSettings]:
        return {key: section for key, section in self if isinstance(section, ServiceSettings)}

    @property
    def commands(self) -> set[str]:
        return {
            *(name for station in self.stations.values() for name in station.commands),
            *(name for service in self.services.values() for name in service.COMMANDS),
        }

    def needs_restart_after(self, running: "Settings") -> bool:
        return (self.device, self.storage) != (running.device, running.storage)

    @model_validator(mode="after")
    def _sections_fit_together(self) -> "Settings":
        problems: list[tuple[Keys, str]] = [
            (("stations", name, "camera"), unknown("camera", station.camera, self.cameras))
            for name, station in self.stations.items()
            if station.camera not in self.cameras
        ]
        if DEVICE_STATION in self.stations:
            taken = "this name is kept for the device's own events; choose another"
            problems.append((("stations", DEVICE_STATION), taken))
        if self.context and self.context.topics and not (self.context.mqtt or self.mqtt):
            problems.append((("context", "topics"), "needs a broker: add the section 'mqtt'"))
        for key, service in self.services.items():
            problems += [((key, *keys), text) for keys, text in service.conflicts(self.stations)]
        problems += [
            (("mqtt", "accept_commands"), unknown("command", name, sorted(self.commands)))
            for name in (self.mqtt.accept_commands if self.mqtt else ())
            if name not in self.commands
        ]
        if problems:
            raise wrong_keys(problems)
        return self


def read_settings(path: Path) -> Settings:
    """Raises InputError, with a line for each mistake."""
    return read_section(path, Settings)
