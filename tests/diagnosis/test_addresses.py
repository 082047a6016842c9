import socket
from types import SimpleNamespace

import psutil

from edge.config.address import Address
from edge.diagnosis.addresses import console_urls


def test_a_console_on_every_port_is_named_by_addresses_that_open(monkeypatch):
    ports = {"lo": "127.0.0.1", "docker0": "172.17.0.1", "eth0": "192.168.10.2"}

    def links():
        return {n: [SimpleNamespace(family=socket.AF_INET, address=a)] for n, a in ports.items()}

    states = {name: SimpleNamespace(isup=name != "docker0") for name in ports}
    monkeypatch.setattr(psutil, "net_if_addrs", links)
    monkeypatch.setattr(psutil, "net_if_stats", lambda: states)
    everywhere = Address("0.0.0.0", 8443)
    assert console_urls(everywhere) == ["https://192.168.10.2:8443", "https://172.17.0.1:8443"]
    del ports["docker0"], ports["eth0"]
    assert console_urls(everywhere) == [f"https://{socket.gethostname()}:8443"]
