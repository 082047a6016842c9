from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge.cli import fleet_options, options

if TYPE_CHECKING:
    from edge.fleet.home import Home


@click.command()
@click.option(
    "--root-key",
    type=options.PATH,
    required=True,
    metavar="FILE",
    help="The offline key that 'perch fleet init' wrote.",
)
@fleet_options.required_home
def command(root_key: Path, home: "Home") -> None:
    """Replace the signing key. Each unit refuses the old one from when it next hears the fleet."""
    from edge.fleet.keys import rotate_keys

    epoch = rotate_keys(home.keys, root_key)
    click.echo(f"signing key {epoch} is in use; 'perch fleet serve' brings it to every unit")
    click.echo(f"put {root_key} back offline, and make any update files anew")
