"""Every task and method through the command line, the daemon and the console.

Name either of commands and stations to run only that.
"""

import time
from collections.abc import Callable, Sequence
from functools import partial, update_wrapper
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import yaml

from benchmarks.cost import CELLS
from benchmarks.tables import row, run_parts, table
from benchmarks.workbench import SETS, VARIANTS, Workbench
from edge.control import tell
from tests.rigs.console import logged_in, wait_for_console, write_device
from tests.rigs.device import running_daemon

# Readings that are timed, by the set that the camera plays.
REPEATS = {"usual": 3, "huge": 1}


def heading(name: str) -> str:
    count, (width, height) = SETS[name]
    return f"{count} of {width}x{height}"


def commands(bench: Workbench) -> None:
    trained = "few", "many", "large"
    table(
        f"""`perch train`, with no features cached, on public photos that are shifted and cropped or
        mirrored to size. The method `backbone` is named by its backbone. {CELLS}""",
        *("Task", "Method", *map(heading, trained)),
    )
    for variant in VARIANTS:
        row(*variant.cells, *(bench.train(variant, name) for name in trained))
    measured = "one", "many", "huge"
    table(
        """`perch measure --json --overlay --csv` and `perch evaluate --json --report`, with the
        model of the first column above. A defect model with a backbone that was trained on such
        small photos sees any photo as one tile.""",
        *("Task", "Method", *(f"Measure {heading(name)}" for name in measured)),
        f"Evaluate {heading('many')}",
    )
    for variant in VARIANTS:
        files = "--overlay", "overlays", "--csv", "readings.csv"
        costs = [bench.use("measure", variant, name, *files) for name in measured]
        report = bench.use("evaluate", variant, "many", "--report", "report.html")
        row(*variant.cells, *costs, report)


def answering(daemon: psutil.Process, ask: Callable[[], object], repeats: int) -> str:
    began, cpu_s = time.monotonic(), sum(daemon.cpu_times()[:2])
    for _ in range(repeats):
        ask()
    spent = time.monotonic() - began, sum(daemon.cpu_times()[:2]) - cpu_s
    return "{:,.0f} ms ({:,.0f})".format(*(1000 * seconds / repeats for seconds in spent))


def station_sections(bench: Workbench, sizes: Sequence[str]) -> str:
    """A camera for each task and size, and on it a station for each method."""
    cameras, stations = {}, {}
    for variant, size in product(VARIANTS, sizes):
        camera, photos = f"{variant.task}-{size}", bench.photos(variant.task, size)
        cameras[camera] = {"driver": "folder", "path": str(photos), "loop": True}
        stations[f"{variant.name}-{size}"] = {
            "task": variant.task,
            "camera": camera,
            "trigger": "command",
            "model": str(bench.model(variant)),
            **({"mm_per_px": 1} if variant.task == "size" else {}),
        }
    return yaml.safe_dump({"cameras": cameras, "stations": stations})


def stations(bench: Workbench) -> None:
    folder, newest = bench.folder / "device", {}

    def read(station: str) -> None:
        newest.update(tell(folder / "data", {"command": "trigger", "station": station})["record"])
        assert newest["status"] != "invalid", f"a refused frame costs less: {newest}"

    def look(station: str) -> None:
        for path in (f"/stations/{station}", f"/records/{newest['seq']}/photo?overlay=true"):
            client.get(path).raise_for_status()

    sizes = ["{}x{}".format(*SETS[name][1]) for name in REPEATS]
    table(
        """A reading by the daemon, from the trigger through the grab of a JPEG file and the
        evidence photo to the commit; and the console's page of that station, with its overlay.
        A cell is the time on the clock, and in brackets the daemon's CPU time, after one reading
        of the smaller size that is not counted.""",
        *("Task", "Method", *(f"{what}, {size}" for size in sizes for what in ("Reading", "Page"))),
    )
    config, port = write_device(folder, station_sections(bench, list(REPEATS)))
    with running_daemon(config) as process:
        wait_for_console(port)
        daemon = psutil.Process(process.pid)
        with logged_in(f"http://127.0.0.1:{port}") as client:
            for variant in VARIANTS:
                for ask in (read, look):
                    ask(f"{variant.name}-usual")
                cells = (
                    answering(daemon, partial(ask, f"{variant.name}-{size}"), REPEATS[size])
                    for size, ask in product(REPEATS, (read, look))
                )
                row(*variant.cells, *cells)


def main() -> None:
    with TemporaryDirectory() as scratch:
        bench = Workbench(Path(scratch))
        run_parts(*(update_wrapper(partial(part, bench), part) for part in (commands, stations)))


if __name__ == "__main__":
    main()
