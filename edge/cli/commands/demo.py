import signal
import sys
from contextlib import ExitStack, closing
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import click

from edge.cli import options
from edge.cli.paths import NewFolder
from edge.errors import InputError, PerchError

if TYPE_CHECKING:
    from edge.demo.tour import Tour


@click.command()
@click.option(
    "--scene",
    type=click.Choice(["hall", "sort"]),
    default="hall",
    show_default=True,
    help="All four tasks with the console, or an arm that sorts parts.",
)
@click.option("--fleet", is_flag=True, help="Open the fleet's dashboard on four simulated units.")
@click.option(
    "--seconds",
    type=click.IntRange(2, 3600),
    default=35,
    show_default=True,
    help="How long to measure for. Left out at a terminal, an opened page stays until Ctrl-C.",
)
@click.option(
    "--keep",
    type=NewFolder(),
    help="Leave device.yaml, the models, the store and the log in this new or empty folder.",
)
@options.as_json
def command(scene: str, fleet: bool, seconds: int, keep: Path | None, as_json: bool) -> None:
    """Open the console on a simulated hall, and see nothing lost when the broker dies.

    With --scene sort, watch it tell a simulated arm where parts go. Ctrl-C skips to the final
    count. The exit status is 0 only if every record arrived, or no part went to a wrong place.
    """
    if fleet and scene != "hall":
        raise InputError("--fleet has scenes of its own; leave out --scene")
    if scene == "hall" and find_spec("amqtt") is None:
        raise InputError("the demo needs its broker: pip install 'perch-edge[demo]'")

    from edge.demo.live import LiveView
    from edge.demo.views import JsonView, View

    with ExitStack() as stack:
        live = scene == "hall" and not fleet and sys.stdout.isatty()
        view = JsonView() if as_json else LiveView() if live else View()
        stack.enter_context(closing(view))
        source = click.get_current_context().get_parameter_source("seconds")
        is_watched = sys.stdout.isatty() and not as_json
        lingers = is_watched and source is click.core.ParameterSource.DEFAULT
        tour = _tour(scene, fleet)(view, seconds, lingers)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda *_: tour.interrupt())
        folder = keep or Path(stack.enter_context(TemporaryDirectory(prefix="perch-demo-")))
        folder.mkdir(parents=True, exist_ok=True)
        count = tour.run(folder)
    view.conclude(count)
    if count.failure:
        raise PerchError(f"{count.failure}; run again with --keep DIR, and read perch.log there")


def _tour(scene: str, fleet: bool) -> type["Tour"]:
    if fleet:
        from edge.demo.fleet_tour import FleetTour

        return FleetTour
    from edge.demo.hall_tour import HallTour
    from edge.demo.sorting_tour import SortingTour

    return HallTour if scene == "hall" else SortingTour
