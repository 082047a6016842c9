from typing import TYPE_CHECKING

import click

from edge.cli import rollout_options

if TYPE_CHECKING:
    from edge.fleet.context import Fleet


@click.command()
@rollout_options.number
@rollout_options.with_fleet
def command(fleet: "Fleet", number: int) -> None:
    """End a rollout for good. Units that have it keep it."""
    from edge.fleet.rollouts.control import cancel

    cancel(fleet, number, rollout_options.who())
    click.echo(f"rollout {number} is cancelled")
