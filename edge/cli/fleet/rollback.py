from typing import TYPE_CHECKING

import click

from edge.cli import options, rollout_options

if TYPE_CHECKING:
    from edge.fleet.context import Fleet
    from edge.fleet.rollouts.selection import Selection


@click.command()
@rollout_options.any_number
@rollout_options.selecting
@rollout_options.yes
@rollout_options.wait
@options.as_json
@rollout_options.with_fleet
def command(
    fleet: "Fleet", number: int | None, selection: "Selection", yes: bool, wait: bool, as_json: bool
) -> None:
    """Give each unit what it had before a rollout, signed anew.

    With no number, it is the last push that reached the selected units.
    """
    from edge.cli.rollout_output import ask_about, report_start
    from edge.fleet.rollouts.control import roll_back
    from edge.fleet.rollouts.planning import plan_rollback

    plan = plan_rollback(fleet, number, selection)
    ask_about(fleet, plan, (), yes)
    report_start(
        fleet, roll_back(fleet, plan.undoes, selection, rollout_options.who()), wait, as_json
    )
