from pathlib import Path

import click

from edge.cli import options
from edge.cli.output import echo_json, echo_rows


@click.command()
@options.config
@options.as_json
@click.option(
    "--code",
    "texts",
    metavar="TEXT",
    multiple=True,
    help="Instead, print the number that stands for this text, such as a label.",
)
def command(config: Path, as_json: bool, texts: tuple[str, ...]) -> None:
    """Print the Modbus input registers: zero-based addresses of big-endian float32 values."""
    from edge.plant.points import text_code

    rows = [{"text": text, "code": text_code(text)} for text in texts] or _registers(config)
    if as_json:
        for row in rows:
            echo_json(row)
    else:
        echo_rows("Codes" if texts else "Input registers", rows)


def _registers(config: Path) -> list[dict[str, object]]:
    from edge.plant.registers import register_map
    from edge.settings import read_settings

    settings = read_settings(config)
    if settings.modbus is None:
        click.echo(f"warning: {config} has no 'modbus' section, so nothing serves these", err=True)
    entries = settings.modbus.entries if settings.modbus else {}
    points = register_map(settings.device.data_dir, settings.stations, entries)
    return [
        {
            "station": point.station,
            "name": point.name,
            "address": address,
            "kind": point.kind,
            "type": point.spec.type,
            "unit": point.spec.unit,
            "description": point.spec.description,
        }
        for address, point in points.items()
    ]
