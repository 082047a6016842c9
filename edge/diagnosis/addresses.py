"""The addresses at which a browser finds the console."""

import ipaddress
import socket

import psutil

from edge.config.address import Address


def console_urls(listen: Address) -> list[str]:
    """Never empty. No browser can open 0.0.0.0, so the machine's own addresses take its place."""
    if listen.is_loopback:
        return [f"http://{listen}"]
    hosts = _own_hosts() if ipaddress.ip_address(listen.host).is_unspecified else [listen.host]
    return [f"https://{Address(host, listen.port)}" for host in hosts]


def _own_hosts() -> list[str]:
    """Ports with a live link come first."""
    live = {name for name, port in psutil.net_if_stats().items() if port.isup}
    ports = sorted(psutil.net_if_addrs().items(), key=lambda port: port[0] not in live)
    own = (link.address for _, links in ports for link in links if link.family == socket.AF_INET)
    outer = [host for host in own if not ipaddress.ip_address(host).is_loopback]
    return outer or [socket.gethostname()]
