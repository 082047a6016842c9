"""What every part of the fleet service is handed."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from sqlalchemy import Engine

from edge.fleet.collector.courier import Courier
from edge.fleet.database import open_database
from edge.fleet.home import Home
from edge.mqtt.settings import MqttSettings


@dataclass(frozen=True)
class Fleet:
    """`https` says that browsers reach the service over TLS."""

    engine: Engine
    home: Home | None
    courier: Courier
    https: bool = False
    webhook: str | None = None
    # Why this process is not taking records from the broker, if it should be and is not.
    problem: Callable[[], str | None] = lambda: None


@contextmanager
def open_fleet(db: str, broker: MqttSettings | None, home: Home | None = None) -> Iterator[Fleet]:
    """Collects nothing, so it can be used beside a running service. Raises PerchError.

    Import the modules that declare your tables first. The courier connects when first used.
    """
    fleet = Fleet(open_database(db), home, Courier(broker))
    try:
        yield fleet
    finally:
        fleet.courier.close()
        fleet.engine.dispose()
