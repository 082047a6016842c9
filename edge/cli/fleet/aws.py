from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge.cli import fleet_options
from edge.cli.options import PATH

if TYPE_CHECKING:
    from edge.fleet.home import Home


@click.command()
@fleet_options.units
@click.option("--endpoint", metavar="HOST", required=True, help="The account's IoT data endpoint.")
@click.option("--account", metavar="DIGITS", required=True, help="The AWS account's number.")
@click.option("--retain", is_flag=True, help="Allow retained messages, which AWS bills for.")
@click.option("--out", type=PATH, metavar="DIR", required=True, help="Such as a USB stick.")
@fleet_options.required_home
def command(
    site: str,
    devices: tuple[str, ...],
    endpoint: str,
    account: str,
    retain: bool,
    out: Path,
    home: "Home",
) -> None:
    """Write AWS IoT policies, and a file for 'perch provision --from'. It calls nothing."""
    import yaml

    from edge.files import write_atomically
    from edge.fleet.identity.aws import Profile
    from edge.formats.enrolment import logins_at

    profile = Profile(endpoint, account, retain=retain)
    files = profile.files(logins_at(site, devices), home)
    out.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        write_atomically(out / name, text.encode())
    login = {"cert_file": "aws.crt", "key_file": str(home.fleet_key.relative_to(home.folder))}
    click.echo(f"Wrote {len(files)} files to {out}. This profile has not met the real service.")
    click.echo("Save AWS's answer to perch-fleet.request as aws.crt in the fleet's home, and add")
    click.echo(
        f"to fleet.yaml:\n\n{yaml.safe_dump({'mqtt': profile.mqtt | login}, sort_keys=False)}"
    )
