"""Signs what a rollout gives."""

from edge import clock
from edge.fleet.context import Fleet
from edge.fleet.orders import signer_of
from edge.fleet.rollouts.library import Content
from edge.fleet.unit import Unit
from edge.formats.bundles import Bundle
from edge.formats.updates import SETTINGS, Part, Release, Target

# Each offer is signed afresh, so this need only outlast one transfer and a stick's journey.
VALID_DAYS = 90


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
