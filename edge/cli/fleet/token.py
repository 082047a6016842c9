from typing import TYPE_CHECKING

import click

from edge.cli import fleet_options

if TYPE_CHECKING:
    from edge.fleet.home import Home


@click.command()
@fleet_options.units
@click.option(
    "--days", type=click.IntRange(1, 365), default=7, show_default=True, help="The tokens' life."
)
@fleet_options.required_home
@fleet_options.replace
def command(site: str, devices: tuple[str, ...], days: int, home: "Home", replace: bool) -> None:
    """Make a one-time token for each device. The output is a file for 'perch provision --from'."""
    import yaml

    from edge.fleet.identity.authority import Authority
    from edge.formats.enrolment import logins_at

    authority, logins = Authority(home), logins_at(site, devices)
    tokens = authority.tokens(logins, days * 86400, replace=replace)
    if replace:
        click.echo(f"Once a token is used: {fleet_options.REPLACING}", err=True)
    by_device = {login.device: str(token) for login, token in zip(logins, tokens, strict=True)}
    click.echo(yaml.safe_dump({"site": site, "tokens": by_device}, sort_keys=False), nl=False)
