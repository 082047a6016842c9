"""Signs what a rollout gives, and asks a unit how it stands."""

from functools import partial

from edge import clock
from edge.fleet.backups.keeping import ANSWER_S
from edge.fleet.context import Fleet
from edge.fleet.orders import signer_of
from edge.fleet.rollouts.library import Content
from edge.fleet.unit import Unit
from edge.formats.bundles import Ask, Bundle, accepted
from edge.formats.records import Values
from edge.formats.signatures import parse
from edge.formats.updates import PROGRESS, SETTINGS, FleetStatus, Part, Progress, Release, Target

# Each offer is signed afresh, so this need only outlast one transfer and a stick's journey.
VALID_DAYS = 90


def new_version() -> int:
    return round(clock.now().unix_s * 1000)


def sign_content(
    fleet: Fleet,
    content: Content,
    parts: tuple[Part, ...],
    contents: dict[str, bytes],
    target: Target,
    version: int,
    forced: bool = False,
) -> Bundle:
    """Raises InputError."""
    release = Release(
        version=version,
        target=target,
        name=content.name or ("none" if content.task else "settings"),
        expires=clock.now().unix_s + VALID_DAYS * 86400,
        task=content.task,
        parts=parts,
        settings=content.settings,
        forced=forced,
    )
    return Bundle(signer_of(fleet).sign(release), contents)


def address(unit: Unit, slots: tuple[str, ...], content: Content) -> Target:
    stations = content.stations if slots == (SETTINGS,) else slots
    return Target(sites=(unit.site,), devices=(unit.device,), stations=stations)


def asking(
    fleet: Fleet,
    unit: Unit,
) -> Ask:
    return partial(fleet.courier.ask, unit, timeout=ANSWER_S)


def ask_progress(fleet: Fleet, unit: Unit, slot: str) -> Progress | None:
    """Raises PerchError."""
    return progress_in(asking(fleet, unit)({"command": PROGRESS}), slot)


def progress_in(reply: Values, slot: str) -> Progress | None:
    """Raises RefusedError."""
    return parse(FleetStatus, dict(accepted(reply))).updates.get(slot)
