import signal
import sys
from contextlib import ExitStack, closing
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from edge.cli import options
from edge.errors import InputError, PerchError


@click.command()
@click.option(
    "--scene",
    type=click.Choice(["hall", "sort"]),
    default="hall",
    show_default=True,
    help="All four tasks with the console, or an arm that sorts parts.",
)
@click.option(
    "--seconds",
    type=click.IntRange(2, 3600),
    default=35,
    show_default=True,
    help="How long to measure for. Left out at a terminal, an opened console stays until Ctrl-C.",
)
@click.option(
    "--keep",
    type=options.PATH,
    metavar="DIR",
    help="Leave device.yaml, the models, the store and the log in this new or empty folder.",
)
@options.as_json
def command(scene: str, seconds: int, keep: Path | None, as_json: bool) -> None:
    """Open the console on a simulated hall, and see nothing lost when the broker dies.

    With --scene sort, watch it tell a simulated arm where parts go. Ctrl-C skips to the final
    count. The exit status is 0 only if every record arrived, or no part went to a wrong place.
    """
    if scene == "hall" and find_spec("amqtt") is None:
        raise InputError("the demo needs its broker: pip install 'perch-edge[demo]'")
    if keep and keep.exists() and (not keep.is_dir() or any(keep.iterdir())):
        raise InputError(f"--keep: {keep} is in use; name a new or empty folder")

    from edge.demo.live import LiveView
    from edge.demo.sorting import SortingTour
    from edge.demo.tour import Tour
    from edge.demo.views import JsonView, View

    with ExitStack() as stack:
        live = scene == "hall" and sys.stdout.isatty()
        view = JsonView() if as_json else LiveView() if live else View()
        stack.enter_context(closing(view))
        source = click.get_current_context().get_parameter_source("seconds")
        lingers = live and not as_json and source is click.core.ParameterSource.DEFAULT
        tour = Tour(view, seconds, lingers) if scene == "hall" else SortingTour(view, seconds)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda *_: tour.interrupt())
        folder = keep or Path(stack.enter_context(TemporaryDirectory(prefix="perch-demo-")))
        folder.mkdir(parents=True, exist_ok=True)
        count = tour.run(folder)
    view.conclude(count)
    if count.failure:
        raise PerchError(f"{count.failure}; run again with --keep DIR, and read perch.log there")
