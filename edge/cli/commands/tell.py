from pathlib import Path

import click

from edge.cli import options
from edge.cli.output import echo_json, echo_table


@click.command()
@click.argument("name", metavar="COMMAND")
@click.argument("arguments", metavar="[KEY=VALUE]...", nargs=-1)
@click.option("--station", metavar="NAME", help="The station that the command is for.")
@options.config
@options.as_json
def command(
    name: str, arguments: tuple[str, ...], station: str | None, config: Path, as_json: bool
) -> None:
    """Give a command, such as trigger, to the daemon on this device."""
    from edge.control import tell
    from edge.settings import read_settings

    addressed = {"command": name, **({"station": station} if station else {})}
    answer = tell(read_settings(config).device.data_dir, options.pairs(arguments) | addressed)
    if as_json:
        echo_json(answer)
    else:
        click.echo(f"{name}: done")
        echo_table(answer)
