"""What the dashboard may ask of a unit, and if nothing, why."""

from typing import Any, NamedTuple

from sqlalchemy import Row

from edge.fleet.context import Fleet
from edge.fleet.dashboard.rendering import parsed
from edge.fleet.loose import as_mapping


class Permissions(NamedTuple):
    """`obstacle` says why no order, or no photo, can be had."""

    orders: bool
    photos: bool
    teaching: bool
    obstacle: str | None


def permissions_for(fleet: Fleet, unit: Row[Any]) -> Permissions:
    agent = as_mapping(parsed(unit.status).get("fleet"))
    consents = agent.get("upload_photos") is True
    if fleet.home is None:
        obstacle = (
            "Orders and photos need the fleet's keys: run 'perch fleet init', and give --home."
        )
    elif not agent:
        obstacle = "This unit takes no orders: its device.yaml has no 'fleet' section."
    elif unit.offline:
        obstacle = "This unit is offline, so it takes no orders and sends no photos."
    else:
        return Permissions(
            True, consents, consents, None if consents else "This unit does not allow photos."
        )
    return Permissions(False, False, consents and fleet.home is not None, obstacle)
