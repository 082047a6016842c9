"""Flags that several commands share."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import click

from edge.errors import InputError

Command = Callable[..., Any]

PATH = click.Path(path_type=Path)

as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON lines.")
config = click.option(
    "--config",
    type=PATH,
    default="device.yaml",
    envvar="PERCH_CONFIG",
    show_default=True,
    show_envvar=True,
    help="The device's settings.",
)
method = click.option("--method", metavar="NAME", help="The way to do the task.")


def comma_list(_: click.Context, __: click.Parameter, text: str | None) -> tuple[str, ...] | None:
    return None if text is None else tuple(item.strip().lower() for item in text.split(","))


def pairs(arguments: Iterable[str]) -> dict[str, str]:
    if malformed := [argument for argument in arguments if "=" not in argument]:
        raise InputError(f"'{malformed[0]}' needs the form KEY=VALUE")
    return dict(argument.split("=", 1) for argument in arguments)


_VIEWPOINT = (
    click.option("--config", type=PATH, help="With --station: the device's settings."),
    click.option("--station", metavar="NAME", help="Apply this station's region and scale."),
    click.option("--mm-per-px", type=float, metavar="X", help="The photos' scale."),
    click.option(
        "--basis",
        type=click.Choice(["area", "volume", "count"]),
        help="Size: what the distribution is weighted by.  [default: the model's, or area]",
    ),
    click.option(
        "--sieves", "sieves_mm", metavar="A,B", callback=comma_list, help="Size: apertures in mm."
    ),
    click.option(
        "--set",
        "keys",
        metavar="KEY=VALUE",
        multiple=True,
        help="Any other key that the task adds to a station.",
    ),
)


def viewpoint(command: Command) -> Command:
    """The flags that `edge.cli.viewpoint.read_viewpoint` takes."""
    for option in reversed(_VIEWPOINT):
        command = option(command)
    return command
