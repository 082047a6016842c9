"""What a rollout and a restore share: a release's version, and asking a unit how it stands."""

from functools import partial

from edge import clock
from edge.fleet.context import Fleet
from edge.fleet.unit import Unit
from edge.formats.bundles import Ask, accepted
from edge.formats.records import Values
from edge.formats.signatures import parse
from edge.formats.updates import PROGRESS, FleetStatus, Progress

ANSWER_S = 20.0


def new_version() -> int:
    return round(clock.now().unix_s * 1000)


def asking(fleet: Fleet, unit: Unit) -> Ask:
    return partial(fleet.courier.ask, unit, timeout=ANSWER_S)


def ask_progress(fleet: Fleet, unit: Unit, slot: str) -> Progress | None:
    """Raises PerchError."""
    return progress_in(asking(fleet, unit)({"command": PROGRESS}), slot)


def progress_in(reply: Values, slot: str) -> Progress | None:
    """Raises RefusedError."""
    return parse(FleetStatus, dict(accepted(reply))).updates.get(slot)
