"""The console's site and its server."""

from pathlib import Path

from fastapi import FastAPI
from starlette.types import Receive, Scope, Send

from edge.config.console import CERTIFICATE, KEY, PASSWORD
from edge.console import (
    broker,
    camera_forms,
    cameras,
    health,
    overview,
    station_forms,
    stations,
    teaching,
)
from edge.diagnosis.addresses import console_urls
from edge.errors import InputError
from edge.host import Host
from edge.web.server import WebServer
from edge.web.site import Site, make_site

PARTS = (overview, cameras, camera_forms, stations, station_forms, teaching, broker, health)
_LINKS = (("/", "Stations"), ("/cameras", "Cameras"), ("/broker", "Broker"), ("/health", "Health"))


class Console:
    def __init__(self, host: Host) -> None:
        """Raises InputError for an address beyond loopback, unless there is a certificate."""
        assert host.settings.console is not None
        listen, data_dir = host.settings.console.listen, host.settings.device.data_dir
        tls = None if listen.is_loopback else (data_dir / CERTIFICATE, data_dir / KEY)
        if missing := next((path for path in tls or () if not path.is_file()), None):
            raise InputError(
                f"console.listen: beyond loopback it needs TLS, and {missing} is not there; "
                "run `perch provision`"
            )
        self.was_visited = False
        app = make_app(host)

        async def serve(scope: Scope, receive: Receive, send: Send) -> None:
            self.was_visited = True
            await app(scope, receive, send)

        self._server = WebServer(serve, listen, tls)

    @property
    def url(self) -> str:
        return console_urls(self._server.address)[0]

    def start(self) -> None:
        """Raises PerchError."""
        self._server.start()

    def stop(self) -> None:
        self._server.stop()


def make_app(host: Host) -> FastAPI:
    device = host.settings.device
    site = Site(
        title=f"{device.id} · {device.site}",
        links=_LINKS,
        hash_of=lambda user: _read_hash(device.data_dir / PASSWORD),
        login_help="Each device has its own password. “perch password” sets a new one.",
        warnings=lambda: _warnings(host),
        static=("edge.console", "edge.web.teaching"),
    )
    app = make_site(site)
    for part in PARTS:
        app.include_router(part.router(host))
    return app


def _read_hash(path: Path) -> str | None:
    """Read for each request, so that a new password ends the old sessions at once."""
    try:
        return path.read_text(errors="replace")
    except OSError:
        return None


def _warnings(host: Host) -> list[str]:
    health, warnings = host.health(), []
    if problem := health["settings_problem"]:
        warnings.append(
            f"{host.config.name} is broken, so the last good settings are running in its place.\n"
            f"{problem}\nCorrect the file, or keep the running settings: see Health."
        )
    if not health["durable"]:
        warnings.append("Writing fails, so readings are held in memory. Do not switch off.")
    return [*warnings, *health.get("service_problems", {}).values()]
