from typing import TYPE_CHECKING

import click

from edge.cli import options, rollout_options
from edge.cli.output import echo_json
from edge.errors import InputError

if TYPE_CHECKING:
    from edge.fleet.context import Fleet
    from edge.fleet.rollouts.selection import Selection

_NEWEST = 20


@click.command()
@rollout_options.any_number
@rollout_options.selecting
@rollout_options.everything
@rollout_options.wait
@options.as_json
@rollout_options.with_fleet
def command(
    fleet: "Fleet",
    number: int | None,
    selection: "Selection",
    everything: bool,
    wait: bool,
    as_json: bool,
) -> None:
    """List the newest rollouts, show one, or show what the selected stations run."""
    from edge.cli.rollout_output import echo_printable, show_rollout, standing
    from edge.fleet.rollouts import views

    of_stations = bool(selection) or everything
    if number is not None:
        if of_stations:
            raise InputError("name either a rollout or a selection")
        show_rollout(fleet, number, wait, as_json)
        return
    if wait:
        raise InputError("--wait needs a rollout's number")
    with fleet.engine.connect() as connection:
        if of_stations:
            items = rows = views.list_stations(connection, selection)
        else:
            items = views.list_rollouts(connection, _NEWEST)
            keys = "id", "time", "who", "title", "selection"
            rows = [{key: item[key] for key in keys} | {"state": standing(item)} for item in items]
    if as_json:
        for item in items:
            echo_json(item)
    elif rows:
        echo_printable("Stations" if of_stations else "Rollouts", rows)
    else:
        click.echo("no unit matches" if of_stations else "nothing has been pushed yet")
