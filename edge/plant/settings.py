"""The sections `modbus`, `opcua`, `metrics` and `context` of device.yaml."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Annotated

from pydantic import AfterValidator, Field, model_validator

from edge.config.address import LOOPBACK, Address, Listen
from edge.config.section import Keys, LocalPath, Name, unknown, wrong_keys
from edge.mqtt.settings import MqttSettings
from edge.station.service import Device, Service, ServiceError, ServiceSettings
from edge.station.settings import StationSettings
from edge.tasks.registry import find_task

MAX_CONTEXT_KEYS = 16


def _check_topic(topic: str) -> str:
    if not 0 < len(topic) <= 256 or not topic.isprintable() or {*topic} & {*"+#"}:
        raise ValueError("needs one topic of at most 256 characters, without + or #")
    return topic


class ModbusSettings(ServiceSettings):
    listen: Listen = Address(LOOPBACK, 5020)
    # By station, the entries of its tables that get a register, each as `value.key`.
    entries: dict[Name, tuple[str, ...]] = Field(default_factory=dict)

    def conflicts(self, stations: Mapping[str, StationSettings]) -> Iterable[tuple[Keys, str]]:
        for name, entries in self.entries.items():
            if name not in stations:
                yield ("entries", name), unknown("station", name, stations)
                continue
            tables = [v.name for v in find_task(stations[name].task).values if v.type == "object"]
            for entry in entries:
                table, _, key = entry.partition(".")
                if table not in tables:
                    yield ("entries", name), unknown("table", table, tables)
                elif not key:
                    yield ("entries", name), f"'{entry}' needs a key, as in {table}.KEY"

    def build(self, device: Device) -> Service:
        from edge.plant.modbus import ModbusServer

        return ModbusServer(self, device)


class OpcUaSettings(ServiceSettings):
    listen: Listen = Address(LOOPBACK, 4840)
    trusted_clients: tuple[LocalPath, ...] | None = None
    allow_plaintext: bool = False

    @model_validator(mode="after")
    def _check_together(self) -> "OpcUaSettings":
        if self.allow_plaintext and self.trusted_clients is not None:
            problem = "would let in clients that are not in trusted_clients; remove one of the two"
            raise wrong_keys([(("allow_plaintext",), problem)])
        return self

    def build(self, device: Device) -> Service:
        with _needing_extra("opcua"):
            from edge.plant.opcua import OpcUaServer
        return OpcUaServer(self, device)


class MetricsSettings(ServiceSettings):
    listen: Listen = Address(LOOPBACK, 9464)

    def build(self, device: Device) -> Service:
        with _needing_extra("metrics"):
            from edge.plant.metrics import MetricsServer
        return MetricsServer(self, device)


class ContextSettings(ServiceSettings):
    COMMANDS = ("context",)

    topics: dict[Name, Annotated[str, AfterValidator(_check_topic)]] = Field(
        default_factory=dict, max_length=MAX_CONTEXT_KEYS
    )
    # The broker that has those topics, if it is not the device's own.
    mqtt: MqttSettings | None = None

    def build(self, device: Device) -> Service:
        from edge.plant.context import Context

        return Context(self, device)


@contextmanager
def _needing_extra(section: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise ServiceError(
            f"{section}: needs {error.name}; run: pip install 'perch-edge[{section}]'"
        ) from None
