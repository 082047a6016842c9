import json
import sys
from pathlib import Path

import click

from edge.cli import options
from edge.cli.output import summary


@click.command()
@options.config
@options.as_json
def command(config: Path, as_json: bool) -> None:
    """Print what the store holds, oldest first. Works while the daemon runs."""
    from edge.settings import read_settings
    from edge.store.reader import read_records

    records = read_records(read_settings(config).device.data_dir)
    sys.stdout.writelines(f"{text if as_json else _for_people(text)}\n" for text in records)


def _for_people(text: str) -> str:
    record = json.loads(text)
    what = record["event"] if record["kind"] == "event" else record["status"]
    details = summary(what, record.get("reason"), record["values"])
    return f"{record['seq']:>6}  {record['time']}  {record['station']}  {details}"
