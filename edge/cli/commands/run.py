from pathlib import Path

import click

from edge.cli import options


@click.command()
@options.config
@click.option(
    "--cycles",
    type=click.IntRange(min=1),
    metavar="N",
    help="Stop after N readings a station and up to 10 s of draining.",
)
def command(config: Path, cycles: int | None) -> None:
    """Run the daemon. SIGTERM stops it, and SIGHUP applies changed settings."""
    from edge.process import run_daemon

    run_daemon(config, cycles)
