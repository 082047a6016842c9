from typing import TYPE_CHECKING

import click

from edge.cli import rollout_options

if TYPE_CHECKING:
    from edge.fleet.context import Fleet


@click.command()
@rollout_options.number
@rollout_options.with_fleet
def command(fleet: "Fleet", number: int) -> None:
    """Go on with a halted rollout, without the units that failed."""
    from edge.fleet.rollouts.control import resume

    resume(fleet, number, rollout_options.who())
    click.echo(f"rollout {number} goes on")
