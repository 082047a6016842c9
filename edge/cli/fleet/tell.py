from typing import TYPE_CHECKING

import click

from edge.cli import fleet_access, fleet_options, options
from edge.cli.output import echo_findings, echo_json, echo_table
from edge.errors import InputError

if TYPE_CHECKING:
    from edge.fleet.context import Fleet
    from edge.fleet.home import Home
    from edge.fleet.unit import Unit


@click.command()
@click.argument("device", metavar="[SITE/]DEVICE")
@click.argument("name", metavar="COMMAND")
@click.argument("arguments", metavar="[KEY=VALUE]...", nargs=-1)
@click.option("--station", metavar="NAME", help="The station that the command is for.")
@fleet_options.required_home
@fleet_access.db
@fleet_access.broker
@options.as_json
def command(
    device: str,
    name: str,
    arguments: tuple[str, ...],
    station: str | None,
    home: "Home",
    db: str | None,
    broker: str | None,
    as_json: bool,
) -> None:
    """Give a unit a signed command: doctor, rereference, restart, snapshot, trigger and more."""
    from edge.fleet.orders import order

    given = options.pairs(arguments) | ({"station": station} if station else {})
    with fleet_access.opened(home, db, broker) as fleet:
        answer = order(fleet, _find(fleet, device), name, given)
    if as_json:
        echo_json(answer)
    elif name == "doctor":
        echo_findings(answer)
    else:
        click.echo(f"{name}: done")
        echo_table(answer)


def _find(fleet: "Fleet", name: str) -> "Unit":
    import re

    from sqlalchemy import select

    from edge.fleet.tables import devices
    from edge.fleet.unit import Unit

    if re.fullmatch(r"[\w-]+/[\w-]+", name, re.ASCII):
        return Unit(*name.split("/"))
    with fleet.engine.connect() as connection:
        sites = connection.scalars(select(devices.c.site).where(devices.c.device == name)).all()
    if len(sites) != 1:
        problem = f"is at {' and '.join(sites)}" if sites else "has not been heard from"
        raise InputError(f"'{name}' {problem}; name it as SITE/DEVICE")
    return Unit(sites[0], name)
