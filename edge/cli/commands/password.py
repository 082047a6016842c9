from pathlib import Path

import click

from edge.cli import options, password_options


@click.command()
@options.config
@password_options.typed
def command(config: Path, is_typed: bool) -> None:
    """Give this unit's console a new password. It counts at once."""
    from edge.provision.console import ConsoleFiles
    from edge.provision.owner import as_owner
    from edge.settings_file import SettingsFile

    # Broken settings are mended in the console, so they must not keep anybody out of it.
    data_dir = SettingsFile(config).read_usable()[0].device.data_dir
    typed = password_options.read_password() if is_typed else None
    with as_owner(config, data_dir):
        generated = ConsoleFiles(data_dir).set_password(typed)
    click.echo(
        "The console has a new password." + (" Write it down:" if generated else ""), err=True
    )
    if generated:
        click.echo(generated)
