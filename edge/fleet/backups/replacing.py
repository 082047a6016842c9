"""Brings a spare up from another unit's backup, and gives it that unit's history."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from edge import clock
from edge.errors import InputError, PerchError
from edge.fleet.backups.keeping import newest_backup
from edge.fleet.backups.parts import held_parts, read_part
from edge.fleet.backups.succession import lineage
from edge.fleet.backups.tables import replacements
from edge.fleet.context import Fleet
from edge.fleet.database import insert, writing
from edge.fleet.offering import ask_progress, asking, new_version
from edge.fleet.orders import signer_of
from edge.fleet.reports import Report
from edge.fleet.unit import Unit
from edge.formats.backups import INDEX, Backup
from edge.formats.bundles import Bundle, deliver
from edge.formats.model_zip import MAX_MODEL_MB, sha256, zipped
from edge.formats.signatures import RefusedError
from edge.formats.updates import (
    ENDED,
    SETTINGS,
    Part,
    Release,
    Target,
)

_RESTORE = "restore-"
_RESTORE_S = 300.0
_LOOK_EVERY_S = 0.25
# Pictures are left out beyond this, for a release has a limit.
_MOST_BYTES = 0.9 * MAX_MODEL_MB * 10**6
# What provisioning gives a spare of its own, and what a restore sets.
_PROVIDED = ("device", "mqtt", "fleet", "console", "cameras", "stations")


@dataclass(frozen=True)
class PackedBackup:
    """A backup, packed for a spare."""

    backup: Backup
    name: str
    time: float
    archive: bytes
    # By their hashes.
    pictures_left_out: set[str]

    @property
    def left_to_do(self) -> dict[str, Any]:
        """Sections that open a port or move a machine. Only the device's own file sets them."""
        return {key: value for key, value in self.backup.settings.items() if key not in _PROVIDED}


def check_spare(spare: Report) -> None:
    """The unit would refuse it too, but only after the transfer. Raises InputError."""
    if not (spare.online and spare.fleet):
        raise InputError(
            f"{spare.unit}: is offline, or has no section 'fleet'; provision and start it"
        )
    last = spare.fleet.updates.get(SETTINGS)
    # After an interruption, its stations are those that it was given.
    if spare.stations and not (last and last.name.startswith(_RESTORE)):
        raise InputError(
            f"{spare.unit}: only a unit with no stations takes a backup; remove them on the device"
        )


def pack_backup(fleet: Fleet, old: Unit) -> PackedBackup:
    """Raises InputError."""
    if (newest := newest_backup(fleet.engine, old)) is None:
        raise InputError(
            f"{old}: the fleet holds no backup of it with a station; set the spare up by hand"
        )
    row, backup = newest
    read = partial(read_part, fleet.engine)
    members = {INDEX: read(row.sha256), **{f.sha256: read(f.sha256) for f in backup.files()}}
    room = _MOST_BYTES - sum(map(len, members.values()))
    pictures = {file.sha256: file.length for file in backup.pictures()}
    for digest in sorted(held_parts(fleet.engine, pictures), key=lambda d: (pictures[d], d)):
        if (room := room - pictures[digest]) >= 0:
            members[digest] = read(digest)
    name = f"{_RESTORE}{row.sha256[:12]}"
    return PackedBackup(backup, name, row.time, zipped(members), pictures.keys() - members)


def restore(fleet: Fleet, packed: PackedBackup, new: Unit) -> Iterator[int]:
    """Yields the bytes left. Call it again to go on after a PerchError."""
    last = ask_progress(fleet, new, SETTINGS)
    if last and (last.name, last.state) == (packed.name, "installed"):
        return
    digest = sha256(packed.archive)
    release = Release(
        version=max(new_version(), last.version + 1 if last else 0),
        target=Target(sites=(new.site,), devices=(new.device,)),
        name=packed.name,
        parts=(Part(name="backup", sha256=digest, length=len(packed.archive)),),
        restore=digest,
    )
    bundle = Bundle(signer_of(fleet).sign(release), {digest: packed.archive})
    try:
        yield from deliver(bundle, asking(fleet, new))
    except RefusedError as refusal:
        raise InputError(f"{new}: {refusal}") from None
    deadline = time.monotonic() + _RESTORE_S
    while not ((last := ask_progress(fleet, new, SETTINGS)) and last.state in ENDED):
        if time.monotonic() > deadline:
            raise PerchError(f"{new}: has not finished restoring; run this again")
        time.sleep(_LOOK_EVERY_S)
    if (last.name, last.state) != (packed.name, "installed"):
        raise InputError(f"{new}: {last.error or 'another update took the place of the backup'}")


def hand_over(fleet: Fleet, old: Unit, new: Unit, who: str) -> None:
    row = {"old_site": old.site, "old_device": old.device, **new._asdict()}
    with writing(fleet.engine) as connection:
        if new not in lineage(connection, old):
            statement = insert(connection, replacements).on_conflict_do_nothing()
            connection.execute(statement, {**row, "time": clock.now().unix_s, "who": who})
