"""Tells a fleet the names, types and units of each station's values, whenever they change."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict

from edge import clock
from edge.errors import PerchError
from edge.formats.records import DESCRIBED, Event
from edge.station.settings import StationSettings
from edge.store.store import Store
from edge.tasks.registry import find_task


def describe_stations(store: Store, stations: Mapping[str, StationSettings]) -> None:
    for name, settings in stations.items():
        values = [asdict(value) for value in find_task(settings.task).values]
        description = {"task": settings.task, "title": settings.title, "values": values}
        # No station's name holds a slash.
        key = f"{name}/described"
        if store.state(key) != description:
            event = Event(name, clock.now(), DESCRIBED, description)
            # The next start tries again.
            with suppress(PerchError):
                store.commit([event], state=(key, description))
