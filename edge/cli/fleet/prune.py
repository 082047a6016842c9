import sys
from typing import TYPE_CHECKING

import click

from edge.cli import fleet_access, fleet_options, rollout_options

if TYPE_CHECKING:
    from edge.fleet.home import Home


@click.command()
@click.option(
    "--keep-days",
    type=click.IntRange(1, 36_500),
    required=True,
    metavar="N",
    help="Keep what was made, or has arrived, in so many days.",
)
@rollout_options.yes
@fleet_options.home
@fleet_access.db
def command(keep_days: int, yes: bool, home: "Home | None", db: str | None) -> None:
    """Delete old records from the fleet's database, also while the service runs."""
    from edge import clock
    from edge.fleet.pruning import count_old, prune

    before, deleted = clock.now().unix_s - keep_days * 86400, 0
    with fleet_access.opened(home, db) as fleet:
        if (count := count_old(fleet.engine, before)) and not yes:
            question = f"Delete {count:,} records from {fleet.engine.url} for good?"
            click.confirm(question, abort=True, err=True)
        with click.progressbar(length=count, hidden=not count, file=sys.stderr) as bar:
            for batch in prune(fleet.engine, before):
                deleted += batch
                bar.update(batch)
    click.echo(f"{deleted:,} records are deleted")
