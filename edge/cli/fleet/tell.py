from typing import TYPE_CHECKING

import click

from edge.cli import fleet_access, fleet_options, options
from edge.cli.output import echo_findings, echo_json, echo_table

if TYPE_CHECKING:
    from edge.fleet.home import Home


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
    from edge.fleet.rollouts.selection import find_unit

    given = options.pairs(arguments) | ({"station": station} if station else {})
    with fleet_access.opened(home, db, broker) as fleet:
        with fleet.engine.connect() as connection:
            unit = find_unit(connection, device).unit
        answer = order(fleet, unit, name, given)
    if as_json:
        echo_json(answer)
    elif name == "doctor":
        echo_findings(answer)
    else:
        click.echo(f"{name}: done")
        echo_table(answer)
