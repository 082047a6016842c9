from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import click

from edge.cli import options
from edge.cli.output import echo_json
from edge.errors import PerchError

if TYPE_CHECKING:
    from edge.cameras.protocol import Attached

_DRIVERS = {"v4l2": "v4l2", "usb": "basler", "gige": "basler", "emulator": "basler"}
_TIMEOUT_S = 20


@click.command()
@click.option(
    "--interface",
    "interfaces",
    type=click.Choice(list(_DRIVERS)),
    multiple=True,
    default=("v4l2", "usb", "gige"),
    show_default=True,
    help="Where to look; all but v4l2 are Basler's. A search of gige broadcasts on each network.",
)
@options.as_json
def command(interfaces: tuple[str, ...], as_json: bool) -> None:
    """List the attached cameras, as YAML to paste into device.yaml."""
    import yaml

    cameras = list(_search(interfaces))
    if not cameras:
        click.echo("no camera found; an RTSP camera is not listed, and needs its URL", err=True)
    elif not as_json:
        click.echo("cameras:")
    for number, camera in enumerate(cameras, 1):
        if as_json:
            echo_json({**camera.keys, "description": camera.description})
        else:
            keys = yaml.safe_dump(camera.keys, default_flow_style=True, sort_keys=False, width=999)
            click.echo(f"  # {' '.join(camera.description.split())}")
            click.echo(f"  camera-{number}: {keys}", nl=False)


def _search(interfaces: tuple[str, ...]) -> Iterator["Attached"]:
    from edge.cameras.registry import find_driver
    from edge.worker import Worker

    for interface in dict.fromkeys(interfaces):
        try:
            found = find_driver(_DRIVERS[interface]).attached(interface)
            yield from Worker(interface).call(partial(list, found), _TIMEOUT_S)
        except PerchError as error:
            click.echo(f"{interface} was not searched: {error}", err=True)
