from pathlib import Path

import click

from edge.cli import options
from edge.errors import InputError


@click.command()
@options.config
@click.option("--out", type=options.PATH, default="perch-support.zip", show_default=True)
def command(config: Path, out: Path) -> None:
    """Pack settings, health, records and the log, with no password, key or photo."""
    from edge.diagnosis.support import support_archive
    from edge.files import write_atomically

    if out.suffix.lower() != ".zip" or not out.parent.is_dir():
        raise InputError(f"{out}: name a .zip file in a folder that exists")
    write_atomically(out, support_archive(config))
    click.echo(out)
