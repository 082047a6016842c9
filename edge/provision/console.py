"""The console's password, certificate and addresses."""

import ipaddress
import socket
from pathlib import Path

import psutil

from edge.config.address import Address
from edge.files import write_atomically
from edge.formats import certificates
from edge.mqtt.settings import is_loopback
from edge.store.folder import make_folder
from edge.web.passwords import hash_password, new_password


class ConsoleFiles:
    def __init__(self, data_dir: Path) -> None:
        self._data_dir = data_dir
        self._folder = data_dir / "console"

    @property
    def has_password(self) -> bool:
        return (self._folder / "password").exists()

    def set_password(self, typed: str | None) -> str | None:
        """Gives the password if it was generated. Raises InputError if `typed` is too short."""
        password = new_password() if typed is None else typed
        write_atomically(self._made("password"), hash_password(password).encode(), mode=0o600)
        return password if typed is None else None

    def fingerprint(self, device: str) -> str:
        """Of the console's certificate, which is made if there is none."""
        files = self._made("certificate.pem"), self._made("key.pem")
        return certificates.fingerprint(
            certificates.own_server_certificate(*files, f"Perch {device}")
        )

    def _made(self, name: str) -> Path:
        make_folder(self._data_dir)
        self._folder.mkdir(0o700, exist_ok=True)
        return self._folder / name


def console_urls(listen: Address) -> list[str]:
    if listen.is_loopback:
        return [f"http://{listen}"]
    hosts = [listen.host]
    if ipaddress.ip_address(listen.host).is_unspecified:
        cards = psutil.net_if_addrs().values()
        own = (link.address for card in cards for link in card if link.family == socket.AF_INET)
        hosts = [host for host in own if not is_loopback(host)] or [socket.gethostname()]
    return [f"https://{Address(host, listen.port)}" for host in hosts]
