from typing import TYPE_CHECKING

import click

from edge.cli import fleet_options
from edge.errors import PerchError

if TYPE_CHECKING:
    from edge.fleet.home import Home

_WAIT_S = 5


@click.command()
@click.argument("device")
@fleet_options.required_home
def command(device: str, home: "Home") -> None:
    """Shut a stolen or retired unit out for good, and check that the broker refuses it."""
    from edge.fleet.identity.authority import Authority
    from edge.fleet.identity.probe import await_refusal

    member = Authority(home).revoke(device)
    login = member.login
    if problem := await_refusal(home, member, _WAIT_S):
        raise PerchError(
            f"{login} can no longer renew or enrol, but {problem}; "
            f"make it read {home.acl} ('systemctl kill -s HUP mosquitto'), and run this again"
        )
    click.echo(f"{login} is shut out: the broker refuses it, and it cannot renew or enrol again")
