import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge.cli import options
from edge.cli.output import echo_json
from edge.errors import InputError

if TYPE_CHECKING:
    from edge.formats.records import Values
    from edge.formats.updates import Progress, Release

_LOOK_EVERY_S = 0.25


@click.command()
@click.argument("file", type=options.PATH)
@options.config
@options.as_json
def command(file: Path, config: Path, as_json: bool) -> None:
    """Install a signed update from a file, such as on a USB stick.

    The running daemon checks and tries it, exactly as one from the broker. It goes on if you stop
    waiting.
    """
    from functools import partial

    from edge.config.device import find_data_dir
    from edge.control import tell
    from edge.formats.bundles import UNKNOWN_COMMAND, deliver, read_bundle
    from edge.formats.signatures import NO_KEY

    bundle, ask = read_bundle(file), partial(tell, find_data_dir(config))
    try:
        for _ in deliver(bundle, ask):
            pass
    except InputError as error:
        keyless = str(error).startswith(UNKNOWN_COMMAND)
        raise InputError(f"{file}: {NO_KEY if keyless else error}") from None
    click.echo(f"{file}: copied; the stick can be taken out", err=True)
    failures = []
    for slot, progress in _outcomes(bundle.release, ask):
        if as_json:
            echo_json({"slot": slot, **progress.model_dump()})
        elif progress.state == "installed":
            click.echo(f"{slot}: {progress.name}, version {progress.version}, is installed")
        if progress.state != "installed":
            failures.append(f"{file}: {slot}: {progress.state}: {progress.error}")
    if failures:
        raise InputError("\n".join(failures))


def _outcomes(
    release: "Release", ask: Callable[["Values"], "Values"]
) -> Iterator[tuple[str, "Progress"]]:
    from edge.formats.updates import ENDED, PROGRESS, FleetStatus

    shown: dict[str, str] = {}
    while not shown or any(state not in ENDED for state in shown.values()):
        time.sleep(_LOOK_EVERY_S)
        for slot, progress in FleetStatus(**ask({"command": PROGRESS})).updates.items():
            if (progress.version, progress.name) != (release.version, release.name):
                if slot not in shown or shown[slot] in ENDED:
                    continue
                overtaken = {"state": "refused", "error": "a newer update took its place"}
                progress = progress.model_copy(update=overtaken)
            if shown.get(slot) != progress.state:
                shown[slot] = progress.state
                if progress.state in ENDED:
                    yield slot, progress
                else:
                    click.echo(f"{slot}: {progress.state}", err=True)
        if not shown:
            raise InputError("a newer update took its place")
