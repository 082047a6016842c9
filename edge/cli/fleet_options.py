"""Flags that the `perch fleet` commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from edge.cli.options import PATH, Command

if TYPE_CHECKING:
    from edge.fleet.home import Home


def _open(_: click.Context, __: click.Parameter, folder: Path | None) -> "Home | None":
    if folder is None:
        return None
    from edge.fleet.home import Home

    return Home(folder)


def _option(**keywords: Any) -> Any:
    return click.option(
        "--home", type=PATH, metavar="DIR", envvar="PERCH_FLEET_HOME", show_envvar=True, **keywords
    )


_HELP = "The folder that 'perch fleet init' made."

# These two give the command a Home; the first gives None where no folder is named.
home = _option(callback=_open, help=_HELP)
required_home = _option(callback=_open, required=True, help=_HELP)
new_home = _option(required=True, help="The folder to keep the fleet's keys and settings in.")

REPLACING = (
    "the old certificate stops working, and the new one starts, when Mosquitto reads its ACL. "
    "perch-acl.path sees to that; without it, run 'systemctl kill -s HUP mosquitto'"
)
replace = click.option(
    "--replace", is_flag=True, help="Allow an id that is enrolled: a new disk, or another site."
)


def units(command: Command) -> Command:
    devices = click.argument("devices", metavar="DEVICE...", nargs=-1, required=True)
    return click.argument("site")(devices(command))
