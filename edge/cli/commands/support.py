from pathlib import Path

import click

from edge.cli import options
from edge.cli.paths import OutputFile


@click.command()
@options.config
@click.option(
    "--out",
    type=OutputFile(".zip", in_known_folder=True),
    default="perch-support.zip",
    show_default=True,
    help="The archive to write.",
)
def command(config: Path, out: Path) -> None:
    """Pack settings, health, records and the log, with no password, key or photo."""
    from edge.diagnosis.support import support_archive
    from edge.files import write_atomically

    write_atomically(out, support_archive(config))
    click.echo(out)
