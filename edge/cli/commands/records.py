import json
import sys
from itertools import islice
from pathlib import Path

import click

from edge.cli import options
from edge.cli.output import record_line
from edge.errors import InputError

# Output can be unbuffered, and then each write is a system call.
_LINES_A_WRITE = 1000


@click.command()
@options.config
@options.as_json
@click.option("--csv", "as_csv", is_flag=True, help="Print a table for a spreadsheet.")
@click.option("--station", metavar="NAME", help="Only this station's records.")
def command(config: Path, as_json: bool, as_csv: bool, station: str | None) -> None:
    """Print what the store holds, oldest first. Works while the daemon runs."""
    from edge.config.device import find_data_dir
    from edge.store.reader import read_records

    if as_csv and as_json:
        raise InputError("give --csv or --json, not both")
    data_dir = find_data_dir(config)
    if as_csv:
        from edge.cli.titles import read_titles
        from edge.store.export import records_csv

        sys.stdout.buffer.writelines(records_csv(data_dir, read_titles(config), station))
        return
    records = read_records(data_dir, station=station)
    lines = records if as_json else map(record_line, map(json.loads, records))
    while lot := list(islice(lines, _LINES_A_WRITE)):
        sys.stdout.write("\n".join(lot) + "\n")
