from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from edge.cli import options
from edge.cli.output import echo_json, echo_table, summary
from edge.formats.words import byte_size, duration


@click.command()
@options.config
@options.as_json
def command(config: Path, as_json: bool) -> None:
    """Show the running daemon's newest readings, link and backlog. Fails if none runs."""
    from edge.config.device import find_data_dir
    from edge.control import tell

    status = tell(find_data_dir(config), {"command": "status"})
    if as_json:
        echo_json(status)
        return
    if problem := status["settings_problem"]:
        click.secho(f"{problem}\nTHE LAST GOOD SETTINGS ARE RUNNING INSTEAD\n", fg="red", bold=True)
    click.echo(f"{status['device']} at {status['site']}, Perch {status['version']}")
    echo_table(_overview(status))
    for name, station in status["stations"].items():
        click.echo(f"\n{name}: {station['title'] or station['task']}")
        echo_table(_station(station))


def _overview(status: Mapping[str, Any]) -> dict[str, str]:
    link, waiting = status["link"], status["last_seq"] - status["sent_seq"]
    broker = link and ("connected" if link["connected"] else f"no link: {link['problem']}")
    held = "" if status["durable"] else "; IT CANNOT BE WRITTEN, so records are held in memory"
    return {
        "broker": broker or "none",
        "records": f"{status['last_seq']}" + (f", of which {waiting} wait" if link else ""),
        "disk": f"{byte_size(status['disk']['free_bytes'])} free{held}",
        "clock": f"{status['time']}, {status['clock']}",
        "console": status.get("console_problem") or "  ".join(status["console_urls"]) or "off",
        **status.get("service_problems", {}),
    }


def _station(station: Mapping[str, Any]) -> dict[str, str]:
    lines = {
        "reading": summary(station["status"] or "none yet", station["reason"], station["values"]),
        "age": station["age_s"] and duration(station["age_s"]),
        "model": station["model"],
        "alarms": ", ".join(station["alarms"]),
        "camera": station["camera_problem"],
    }
    return {name: text for name, text in lines.items() if text}
