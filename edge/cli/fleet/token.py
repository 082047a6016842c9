from typing import TYPE_CHECKING

import click

from edge.cli import fleet_options

if TYPE_CHECKING:
    from edge.fleet.home import Home


@click.command()
@click.argument("site")
@click.argument("devices", metavar="DEVICE...", nargs=-1, required=True)
@click.option(
    "--days", type=click.IntRange(1, 365), default=7, show_default=True, help="The tokens' life."
)
@fleet_options.required_home
@fleet_options.replace
def command(site: str, devices: tuple[str, ...], days: int, home: "Home", replace: bool) -> None:
    """Make a one-time token for each device. The output is a file for 'perch provision --from'."""
    import yaml

    from edge.fleet.identity.authority import Authority
    from edge.formats.enrolment import Login

    logins = [Login.parse(f"{site}/{device}") for device in dict.fromkeys(devices)]
    tokens = Authority(home).tokens(logins, days * 86400, replace=replace)
    by_device = {login.device: str(token) for login, token in zip(logins, tokens, strict=True)}
    click.echo(yaml.safe_dump({"site": site, "tokens": by_device}, sort_keys=False), nl=False)
