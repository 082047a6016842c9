"""Flags that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

Command = Callable[..., Any]

PATH = click.Path(path_type=Path)

as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON lines.")
config = click.option(
    "--config", type=PATH, default="device.yaml", show_default=True, help="The device's settings."
)
method = click.option("--method", metavar="NAME", help="The way to do the task.")

_VIEWPOINT = (
    click.option("--config", type=PATH, help="With --station: the device's settings."),
    click.option("--station", metavar="NAME", help="Apply this station's region and scale."),
    click.option("--mm-per-px", type=float, metavar="X", help="The photos' scale."),
    click.option(
        "--basis",
        type=click.Choice(["area", "volume", "count"]),
        help="Size: what the distribution is weighted by.  [default: the model's, or area]",
    ),
)


def viewpoint(command: Command) -> Command:
    """The flags that `edge.cli.viewpoint.read_viewpoint` takes."""
    for option in reversed(_VIEWPOINT):
        command = option(command)
    return command
