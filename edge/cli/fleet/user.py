from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from edge.cli import fleet_access, fleet_options, password_options

if TYPE_CHECKING:
    from edge.fleet.home import Home


@click.group()
def command() -> None:
    """Say who may log in to the dashboard. A change counts at once."""


@command.command()
@click.argument("name")
@password_options.typed
@fleet_options.home
@fleet_access.db
def add(name: str, is_typed: bool, home: "Home | None", db: str | None) -> None:
    """Make a login, and print its password."""
    from edge.fleet.users import add_user

    _give_password(add_user, name, is_typed, home, db)


@command.command()
@click.argument("name")
@password_options.typed
@fleet_options.home
@fleet_access.db
def password(name: str, is_typed: bool, home: "Home | None", db: str | None) -> None:
    """Give a user a new password, and log them out."""
    from edge.fleet.users import set_password

    _give_password(set_password, name, is_typed, home, db)


@command.command()
@click.argument("name")
@fleet_options.home
@fleet_access.db
def remove(name: str, home: "Home | None", db: str | None) -> None:
    """Take a login away, and log the user out."""
    from edge.fleet.users import remove_user

    with fleet_access.opened(home, db) as fleet:
        remove_user(fleet.engine, name)
    click.echo(f"{name} can no longer log in.", err=True)


@command.command("list")
@fleet_options.home
@fleet_access.db
def list_names(home: "Home | None", db: str | None) -> None:
    """Print each user's name."""
    from edge.fleet.users import user_names

    with fleet_access.opened(home, db) as fleet:
        for name in user_names(fleet.engine):
            click.echo(name)


def _give_password(
    give: Callable[[Any, str, str], None],
    name: str,
    is_typed: bool,
    home: "Home | None",
    db: str | None,
) -> None:
    from edge.web.passwords import new_password

    secret = password_options.read_password() if is_typed else new_password()
    with fleet_access.opened(home, db) as fleet:
        give(fleet.engine, name, secret)
        click.echo(f"{name} can log in to the fleet in {fleet.engine.url}.", err=True)
    if not is_typed:
        click.echo("Write the password down:", err=True)
        click.echo(secret)
