"""Where a server listens."""

import ipaddress
from typing import Annotated, NamedTuple

from pydantic import PlainValidator

LOOPBACK = "127.0.0.1"


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def is_loopback(self) -> bool:
        return ipaddress.ip_address(self.host).is_loopback


def parse_address(given: object) -> Address:
    """Raises ValueError."""
    host, _, port = str(given).strip().rpartition(":")
    try:
        ip = ipaddress.ip_address(LOOPBACK if host in ("", "localhost") else host.strip("[]"))
        if 0 < int(port) < 2**16:
            return Address(str(ip), int(port))
    except ValueError:
        pass
    raise ValueError(f"'{given}' needs an IP address and a port, such as {LOOPBACK}:5020")


Listen = Annotated[Address, PlainValidator(parse_address)]
