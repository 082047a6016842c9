"""Flags that the commands for rollouts share."""

import getpass
import socket
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from edge.cli import fleet_access, fleet_options
from edge.cli.options import Command
from edge.errors import InputError

if TYPE_CHECKING:
    from edge.fleet.home import Home

yes = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
wait = click.option(
    "--wait", is_flag=True, help="Follow it to its end. Exit with 1 if it halts or a unit fails."
)
number = click.argument("number", metavar="ROLLOUT", type=int)
any_number = click.argument("number", metavar="[ROLLOUT]", type=int, required=False)
everything = click.option("--all", "everything", is_flag=True, help="Select the whole fleet.")

_SELECTORS = {
    "site": "Units at this site.",
    "tag": "Units with this tag.",
    "device": "This unit, as ID or SITE/ID.",
    "station": "Stations of this name.",
}


def selecting(command: Command) -> Command:
    """Gives the command a `selection`."""

    @wraps(command)
    def with_selection(**given: Any) -> None:
        from edge.fleet.rollouts.selection import Selection

        names = {f"{kind}s": _names(kind, given.pop(kind)) for kind in _SELECTORS}
        command(selection=Selection(**names), **given)

    for kind, text in reversed(_SELECTORS.items()):
        option = click.option(
            f"--{kind}", metavar="NAME", multiple=True, help=f"{text} Repeat it, or use commas."
        )
        with_selection = option(with_selection)
    return with_selection


def with_fleet(command: Command) -> Command:
    """Gives the command an open `fleet`, with the tables of rollouts and backups."""

    @fleet_options.required_home
    @fleet_access.db
    @fleet_access.broker
    @wraps(command)
    def opening(home: "Home", db: str | None, broker: str | None, **given: Any) -> None:
        import edge.fleet.rollouts  # noqa: F401

        with fleet_access.opened(home, db, broker) as fleet:
            command(fleet=fleet, **given)

    return opening


def who() -> str:
    return f"{getpass.getuser()}@{socket.gethostname()}"


def _names(kind: str, given: tuple[str, ...]) -> tuple[str, ...]:
    names = tuple(name.strip() for listed in given for name in listed.split(","))
    # An empty variable in a script must not widen the selection.
    if not all(names):
        raise InputError(f"--{kind}: a name is empty")
    return names
