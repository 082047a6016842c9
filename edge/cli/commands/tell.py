from pathlib import Path

import click

from edge.cli import options
from edge.cli.output import echo_json, echo_table, record_line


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
    from edge.config.device import find_data_dir
    from edge.control import tell

    addressed = {"command": name, **({"station": station} if station else {})}
    answer = tell(find_data_dir(config), options.pairs(arguments) | addressed)
    if as_json:
        echo_json(answer)
    else:
        click.echo(f"{name}: done")
        if "record" in answer:
            click.echo(record_line(answer["record"]))
        else:
            echo_table(answer)
