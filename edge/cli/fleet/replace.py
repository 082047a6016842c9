import sys
from typing import TYPE_CHECKING

import click

from edge.cli import rollout_options
from edge.errors import PerchError

if TYPE_CHECKING:
    from edge.fleet.backups.replacing import PackedBackup
    from edge.fleet.context import Fleet
    from edge.fleet.reports import Report
    from edge.fleet.unit import Unit


@click.command()
@click.argument("old_name", metavar="OLD")
@click.argument("new_name", metavar="NEW")
@rollout_options.yes
@rollout_options.with_fleet
def command(fleet: "Fleet", old_name: str, new_name: str, yes: bool) -> None:
    """Bring the spare NEW up with the stations and the history of OLD, and shut OLD out.

    NEW must be enrolled and online, and have no stations. For a new disk under the old id, name
    that id twice. If it is interrupted, run it again.
    """
    from edge.fleet.backups.replacing import hand_over
    from edge.fleet.backups.succession import lineage
    from edge.fleet.rollouts.control import forget_unit
    from edge.fleet.rollouts.selection import find_unit

    with fleet.engine.connect() as connection:
        new = find_unit(connection, new_name)
        earlier = [u for u in lineage(connection, new.unit)[1:] if old_name in (u.device, str(u))]
        found = None if earlier else find_unit(connection, old_name)
    if found:
        _bring_up(fleet, found, new, yes)
    if (old := found.unit if found else earlier[0]) != new.unit:
        hand_over(fleet, old, new.unit, rollout_options.who())
        forget_unit(fleet, old)
        _shut_out(fleet, old, new.unit)


def _bring_up(fleet: "Fleet", old: "Report", new: "Report", yes: bool) -> None:
    import yaml

    from edge.fleet.backups.keeping import BackupFetcher
    from edge.fleet.backups.pace import Pace
    from edge.fleet.backups.replacing import check_spare, pack_backup, restore

    check_spare(new)
    if old.online and old.unit != new.unit:
        try:
            fetcher = BackupFetcher(fleet, Pace())
            fetcher.add_pictures(old.unit, *fetcher.back_up(old.unit))
        except PerchError as error:
            click.echo(f"{error}; going by what the fleet holds", err=True)
    packed = pack_backup(fleet, old.unit)
    click.echo(_summary(packed, old.unit, new.unit), err=True)
    if not yes:
        click.confirm("Go on?", abort=True, err=True)
    size = len(packed.archive)
    with click.progressbar(length=size, label="Sending", file=sys.stderr) as bar:
        for left in restore(fleet, packed, new.unit):
            bar.update(size - left - bar.pos)
        bar.update(size - bar.pos)
    click.echo(
        f"{new.unit} now has the stations of {old.unit}: {', '.join(packed.backup.stations)}\n"
        "With another camera, a station's readings are uncertain. Check its view,\n"
        f"and then run 'perch fleet tell {new.unit} rereference --station NAME'."
    )
    if packed.left_to_do:
        sections = yaml.safe_dump(packed.left_to_do, sort_keys=False, default_flow_style=None)
        click.echo(f"Only its own device.yaml can set these; add them there:\n\n{sections}")


def _summary(packed: "PackedBackup", old: "Unit", new: "Unit") -> str:
    from edge import clock
    from edge.formats.words import byte_size, duration

    age = duration(clock.now().unix_s - packed.time)
    lines = [f"{old} to {new}: {byte_size(len(packed.archive))}, backed up {age} ago"]
    for name, station in packed.backup.stations.items():
        model = station.model.label if station.model else "no model"
        if any(part.sha256 in packed.pictures_left_out for part in station.parts):
            model = f"no model ({model} holds a photo that the unit did not give; train it again)"
        calibration = ", ".join(station.calibration) or "no"
        lines.append(
            f"{name}: {model}, {calibration} calibration, {len(station.pictures)} pictures"
        )
    if packed.pictures_left_out:
        lines.append(f"{len(packed.pictures_left_out)} of the pictures are not among them")
    if old.device != new.device:
        lines.append(f"{old} is then shut out for good")
    return "\n  ".join(lines)


def _shut_out(fleet: "Fleet", old: "Unit", new: "Unit") -> None:
    from edge.cli.fleet import revoke
    from edge.fleet.identity.register import opened

    assert fleet.home
    with opened(fleet.home.register) as register:
        enrolled = register.member(old.device)
    if enrolled and enrolled.login.site == old.site:
        click.get_current_context().invoke(revoke.command, device=old.device, home=fleet.home)
    elif old.device != new.device:
        click.echo(f"{old} was not enrolled here, so shut it out at your broker yourself")
