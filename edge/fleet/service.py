"""The fleet service: the collector, the web site, and the parts that add to them."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from pathlib import Path
from threading import Event, Thread
from types import ModuleType
from typing import Any

from fastapi import FastAPI
from starlette.types import ASGIApp, Receive, Scope, Send

from edge.config.address import Address
from edge.fleet import dashboard
from edge.fleet.collector.collector import Collector
from edge.fleet.collector.hooks import Hooks
from edge.fleet.collector.leadership import lead
from edge.fleet.context import Fleet, open_fleet
from edge.fleet.home import Home
from edge.fleet.locks import sole_use
from edge.mqtt.settings import MqttSettings
from edge.web.server import WebServer

# A part is a module that gives any of these:
#   router(fleet)                       its pages and API
#   duty(fleet, stopping)               a loop that only one of several collectors runs
#   stored(fleet, connection, records)  called in the transaction that stores new records
#   heard(fleet, connection, statuses)  called in the transaction that stores statuses
PARTS = (
    "edge.fleet.api",
    "edge.fleet.dashboard",
    "edge.fleet.peaks",
    "edge.fleet.webhook",
    "edge.fleet.metrics",
    "edge.fleet.orders",
    "edge.fleet.rollouts",
    "edge.fleet.backups",
    "edge.fleet.backups.retention",
    "edge.fleet.teaching",
    "edge.fleet.identity.desk",
)


@dataclass(frozen=True)
class ServiceSettings:
    """`replay_rate` is in records a second, over the whole fleet."""

    broker: MqttSettings
    db: str
    listen: Address
    replay_rate: float = 1000
    home: Home | None = None
    tls: tuple[Path, Path] | None = None
    behind_proxy: bool = False
    webhook: str | None = None
    on_visit: Callable[[], None] = lambda: None


def load_parts() -> list[ModuleType]:
    """Do this before the database opens, so that it has the parts' tables."""
    return [import_module(name) for name in PARTS]


def storing_hooks(fleet: Fleet) -> Hooks:
    return Hooks(*([partial(hook, fleet) for hook in _given(name)] for name in Hooks._fields))


@contextmanager
def serving(settings: ServiceSettings) -> Iterator[tuple[Fleet, str]]:
    """Runs on threads of its own. Gives the fleet and the site's URL. Raises PerchError."""
    settings.broker.check()
    load_parts()
    with ExitStack() as running:
        fleet = running.enter_context(open_fleet(settings.db, settings.broker, settings.home))
        https = bool(settings.tls) or settings.behind_proxy
        fleet = replace(
            fleet,
            https=https,
            webhook=settings.webhook,
            problem=lambda: collector.records.problem(),
        )
        running.enter_context(sole_use(fleet.engine))
        site = _announcing(whole_site(fleet), settings.on_visit)
        server = WebServer(site, settings.listen, settings.tls, behind_proxy=settings.behind_proxy)
        collector = Collector(fleet, settings.broker, storing_hooks(fleet), settings.replay_rate)
        collector.records.start()
        running.callback(collector.records.stop)

        duties = [collector.watch_statuses, collector.chase_gaps]
        duties += [partial(duty, fleet) for duty in _given("duty")]
        stopping = Event()
        leader = Thread(target=lead, args=(fleet.engine, duties, stopping), daemon=True)
        leader.start()
        running.callback(leader.join, 10)
        # A duty that waits for a device's answer would hold up the stop.
        running.callback(fleet.courier.close)
        running.callback(stopping.set)

        # Whoever finds the site up may publish at once, and count on being heard.
        collector.await_broker()
        server.start()
        running.callback(server.stop)
        yield fleet, server.url


def whole_site(fleet: Fleet) -> FastAPI:
    site = dashboard.site(fleet)
    for router in _given("router"):
        site.include_router(router(fleet))
    return site


def _announcing(site: ASGIApp, on_visit: Callable[[], None]) -> ASGIApp:
    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        on_visit()
        await site(scope, receive, send)

    return serve


def _given(name: str) -> list[Any]:
    return [given for part in load_parts() if callable(given := getattr(part, name, None))]
