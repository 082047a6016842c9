from pathlib import Path

import click

from edge.cli import fleet_options
from edge.cli.options import PATH


@click.command()
@fleet_options.new_home
@click.option("--host", metavar="NAME", help="This machine's DNS name or address, as units see it.")
@click.option("--root-key", type=PATH, help="A new file for the root key, such as on a USB stick.")
@click.option("--unit-port", type=int, help="The broker's port for units.  [default: 8883]")
@click.option("--fleet-port", type=int, help="The broker's port for the fleet.  [default: 8884]")
@click.option("--enrolment-port", type=int, help="For tokens and renewals.  [default: 8885]")
def command(home: Path, root_key: Path | None, **flags: object) -> None:
    """Make the fleet's authority and signing keys, and Mosquitto's settings and ACL."""
    import shlex

    from edge.fleet import keys
    from edge.fleet.identity.founding import found
    from edge.formats.certificates import fingerprint, read_certificate

    had_root = root_key is None or root_key.exists()
    made = found(home, root_key, {key: value for key, value in flags.items() if value is not None})
    click.echo(f"The fleet's home is {made.folder}. Back it up: it holds the keys.")
    click.echo(f"Authority (SHA-256): {fingerprint(read_certificate(made.authority_certificate))}")
    click.echo(f"Public root key:     {keys.root_key(made.keys)}")
    if root_key and root_key.exists() and not had_root:
        click.echo(f"Take {root_key} offline now. Only 'perch fleet rotate' needs it.")
    broker = shlex.quote(str(made.broker))
    click.echo(
        f"""
To start the broker, in a root shell (sudo -i):
  chgrp mosquitto {broker}/broker.key && chmod 640 {broker}/broker.key
  ln -sf {broker}/mosquitto.conf /etc/mosquitto/conf.d/perch.conf
  cp {broker}/perch-acl.* /etc/systemd/system/ && systemctl daemon-reload
  systemctl enable --now perch-acl.path && systemctl restart mosquitto

Then start the service: systemctl enable --now perch-fleet
Without the Debian package: perch fleet serve --home {shlex.quote(str(made.folder))}
Units must reach the ports {made.settings.unit_port} and {made.settings.enrolment_port}."""
    )
