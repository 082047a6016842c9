"""The folder that `perch fleet init` makes, and its file fleet.yaml."""

import ipaddress
import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, model_validator

from edge.config.reader import read_section
from edge.config.section import LocalPath, Name, Seconds, Section
from edge.errors import InputError
from edge.mqtt.settings import MqttSettings

SETTINGS_FILE = "fleet.yaml"


def _check_host(host: str) -> str:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        label = r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?"
        if len(host) < 254 and re.fullmatch(rf"({label}\.)*(?!\d+$){label}", host.lower()):
            return host.lower()
    else:
        if not address.is_unspecified and "%" not in host:
            return str(address)
    raise ValueError(f"'{host}' is no host: give the DNS name or IP address that units will use")


Port = Annotated[int, Field(gt=0, lt=2**16)]


class FleetSettings(Section):
    format: Literal["1"] = "1"
    # What units are told, and what the broker's certificate names.
    host: Annotated[str, AfterValidator(_check_host)]
    unit_port: Port = 8883
    fleet_port: Port = 8884
    enrolment_port: Port = 8885
    certificate_life: Seconds = 365 * 86400
    # Mosquitto lets any client join a shared subscription, and drops what it deals to one that may
    # not read it. So the group's name is a secret.
    share_group: Annotated[Name, Field(repr=False)]
    # Defaults for the flags of `perch fleet serve`.
    db: Annotated[str | None, Field(repr=False)] = None
    listen: str | None = None
    tls_cert: LocalPath | None = None
    tls_key: LocalPath | None = None
    behind_proxy: bool = False
    webhook: Annotated[str | None, Field(repr=False)] = None
    # For a broker other than the generated one, such as a cloud's.
    mqtt: MqttSettings | None = None

    @model_validator(mode="after")
    def _ports_differ(self) -> "FleetSettings":
        if len({self.unit_port, self.fleet_port, self.enrolment_port}) < 3:
            raise ValueError("the units', the fleet's and the enrolment port must differ")
        return self


class Home:
    """Other parts keep what they need in a sub-folder of `private`."""

    def __init__(self, folder: Path) -> None:
        """Raises InputError."""
        self.folder = folder = folder.absolute()
        if not (folder / SETTINGS_FILE).exists():
            raise InputError(
                f"{folder}: holds no {SETTINGS_FILE}; check --home, or run 'perch fleet init'"
            )
        self.settings = read_section(folder / SETTINGS_FILE, FleetSettings)
        # Only the fleet's own user can enter `private`. Mosquitto reads `broker`.
        self.private = folder / "private"
        self.keys = self.private / "keys"
        self.register = self.private / "register.db"
        self.authority_key = self.private / "authority.key"
        self.fleet_key = self.private / "fleet.key"
        self.broker = folder / "broker"
        self.broker_settings = self.broker / "mosquitto.conf"
        self.acl = self.broker / "acl"
        self.authority_certificate = self.broker / "authority.crt"
        self.fleet_certificate = self.broker / "fleet.crt"
        self.broker_certificate = self.broker / "broker.crt"
        self.broker_key = self.broker / "broker.key"

    @property
    def db(self) -> str:
        """The URL of the records' database."""
        return self.settings.db or f"sqlite:///{self.private / 'fleet.db'}"

    @property
    def mqtt(self) -> MqttSettings:
        """The fleet's own login. Any number of connections may use it, each with its own id."""
        return self.settings.mqtt or MqttSettings(
            url=f"mqtts://127.0.0.1:{self.settings.fleet_port}",
            max_rate=0,
            ca_file=self.authority_certificate,
            cert_file=self.fleet_certificate,
            key_file=self.fleet_key,
        )
