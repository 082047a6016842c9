"""Whether a release that is rightly signed is for this device, now. Touches no disk or network."""

from edge.clock import Moment
from edge.formats.changes import check_changeable
from edge.formats.model_zip import MAX_MODEL_MB
from edge.formats.signatures import RefusedError
from edge.formats.updates import ENDED, RETRY, SETTINGS, Release
from edge.settings import Settings
from edge.updates.ledger import Update


def admit(release: Release, settings: Settings, now: Moment) -> list[str]:
    """The slots that the release is for. Raises RefusedError."""
    target, device = release.target, settings.device
    tags = settings.fleet.tags if settings.fleet else ()
    mine = ((target.sites, {device.site}), (target.devices, {device.id}), (target.tags, {*tags}))
    if any(named and own.isdisjoint(named) for named, own in mine):
        raise RefusedError("other_device", f"the update is not for {device.site}/{device.id}")
    # An unsynced clock can be years ahead, and would then shut out every update.
    if now.synced and release.expires is not None and now.unix_s > release.expires:
        raise RefusedError("expired", "the update has expired; push it again")
    if sum(part.length for part in release.parts) > MAX_MODEL_MB * 10**6:
        raise RefusedError("oversized", f"the update is over the limit of {MAX_MODEL_MB} MB")
    check_changeable(release.settings)
    if not release.is_model:
        return [SETTINGS]
    if stations := stations_for(release, settings):
        return stations
    named = " or ".join(release.target.stations)
    raise RefusedError("other_task", f"this device has no {release.task} station {named}".strip())


def stations_for(release: Release, settings: Settings) -> list[str]:
    return [
        name
        for name, station in settings.stations.items()
        if name in (release.target.stations or [name]) and release.task in (None, station.task)
    ]


def is_new(release: Release, epoch: int, last: Update | None) -> bool:
    """False if it is the slot's `last` update, still under way. Raises RefusedError."""
    if last is None:
        return True
    version, floor = release.version, last.release.version
    # A stolen key may have pushed the floor out of reach, so each key has its own.
    if epoch == last.epoch and version < floor:
        raise RefusedError("older", f"version {version} is older than {floor}; push it anew")
    if epoch == last.epoch and version == floor:
        same = _content(release) == _content(last.release)
        if same and last.state not in ENDED:
            return False
        if not (same and last.reason in RETRY):
            raise RefusedError("replayed", f"version {version} was offered before: {last.state}")
    if last.is_switching and not (release.forced and last.state == "probation" and not last.reason):
        raise RefusedError("busy", f"version {floor} is still on probation; try again later")
    return True


def _content(release: Release) -> object:
    return release.model_dump(exclude={"target", "expires"})
