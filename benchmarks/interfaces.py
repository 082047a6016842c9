"""Every task and method through the command line, the daemon and the console.

Name either of commands and stations to run only that.
"""

import atexit
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from itertools import product
from pathlib import Path
from tempfile import mkdtemp

import httpx
import psutil
import yaml

from benchmarks.collages import write_set
from benchmarks.cost import CELLS, Cost, copy_converted_backbones, own_cache, run_perch
from benchmarks.tables import row, run_parts, table
from edge.control import tell
from edge.tasks.registry import TASKS, find_task
from tests.rigs.console import logged_in, wait_for_console, write_device
from tests.rigs.device import running_daemon

# `finetune` needs torch and hours, and measures with a network like the backbone's.
METHODS = [(t, m) for t in TASKS for m in find_task(t).methods if m != "finetune"]
SMALL, USUAL, HUGE = (256, 192), (1600, 1200), (5060, 3795)
# The number of photos, and their size.
SETS = {
    "few": (8, SMALL),
    "many": (80, SMALL),
    "large": (8, (810, 607)),
    "one": (1, SMALL),
    "usual": (1, USUAL),
    "huge": (1, HUGE),
}
REPEATS = 3


class Desk:
    """Makes sets and models as they are asked for. Its cache starts with no photo's features."""

    def __init__(self) -> None:
        self.folder = Path(mkdtemp())
        atexit.register(shutil.rmtree, self.folder)
        copy_converted_backbones(self.folder)

    def perch(self, *arguments: object) -> Cost:
        return run_perch(self.folder, *arguments, **own_cache(self.folder))

    def photos(self, task: str, name: str) -> Path:
        folder = self.folder / task / name
        if not folder.exists():
            write_set(task, *SETS[name], folder, shift=1 + list(SETS).index(name))
        return folder

    def train(self, task: str, method: str, photos: str) -> Cost:
        light = ("--backbone", "mobilenetv2") if method == "backbone" else ()
        flags = "--method", method, "--out", f"{task}-{method}-{photos}.perch", *light
        return self.perch("train", task, self.photos(task, photos), *flags)

    def model(self, task: str, method: str) -> str:
        if not (self.folder / (name := f"{task}-{method}-few.perch")).exists():
            self.train(task, method, "few")
        return name

    def use(self, command: str, task: str, method: str, photos: str, *flags: str) -> Cost:
        scale = ("--mm-per-px", 1) if task == "size" else ()
        given = self.model(task, method), self.photos(task, photos)
        cost = self.perch(command, *given, "--json", *scale, *flags)
        printed = (self.folder / "printed").read_text()
        assert printed.count('"invalid"') <= SETS[photos][0] // 4, "a refused photo costs less"
        return cost


@cache
def desk() -> Desk:
    return Desk()


def heading(name: str) -> str:
    count, (width, height) = SETS[name]
    return f"{count} of {width}x{height}"


def commands() -> None:
    trained = "few", "many", "large"
    table(
        f"""`perch train`, with no features cached, on public photos that are shifted and cropped or
        mirrored to size. `backbone` runs `mobilenetv2`, so that the network hides less of the
        rest. {CELLS}""",
        *("Task", "Method", *map(heading, trained)),
    )
    for task, method in METHODS:
        row(task, f"`{method}`", *(desk().train(task, method, name) for name in trained))
    table(
        """`perch measure --json --overlay --csv` and `perch evaluate --json --report`, with the
        model of the first column above.""",
        *("Task", "Method", *(f"Measure {heading(name)}" for name in ("one", "many", "huge"))),
        f"Evaluate {heading('many')}",
    )
    for task, method in METHODS:
        measure = partial(desk().use, "measure", task, method)
        files = "--overlay", "overlays", "--csv", "readings.csv"
        costs = [measure(name, *files) for name in ("one", "many", "huge")]
        report = desk().use("evaluate", task, method, "many", "--report", "report.html")
        row(task, f"`{method}`", *costs, report)


@contextmanager
def device(folder: Path, sections: str) -> Iterator[tuple[psutil.Process, httpx.Client]]:
    config, port = write_device(folder, sections)
    with running_daemon(config) as daemon:
        wait_for_console(port)
        with logged_in(f"http://127.0.0.1:{port}") as client:
            yield psutil.Process(daemon.pid), client


def answering(daemon: psutil.Process, ask: Callable[[], object], repeats: int) -> str:
    began, cpu_s = time.monotonic(), sum(daemon.cpu_times()[:2])
    for _ in range(repeats):
        ask()
    spent = time.monotonic() - began, sum(daemon.cpu_times()[:2]) - cpu_s
    return "{:,.0f} ms ({:,.0f})".format(*(1000 * seconds / repeats for seconds in spent))


def station_sections(sizes: Sequence[str]) -> str:
    """A camera for each task and size, and on it a station for each method."""
    cameras, stations = {}, {}
    for (task, method), size in product(METHODS, sizes):
        camera = f"{task}-{size}"
        cameras[camera] = {"driver": "folder", "path": str(desk().photos(task, size)), "loop": True}
        stations[f"{camera}-{method}"] = {
            "task": task,
            "camera": camera,
            "trigger": "command",
            "model": f"../{desk().model(task, method)}",
            **({"mm_per_px": 1} if task == "size" else {}),
        }
    return yaml.safe_dump({"cameras": cameras, "stations": stations})


def stations() -> None:
    folder, repeats = desk().folder / "device", {"usual": REPEATS, "huge": 1}
    sizes = ["{}x{}".format(*SETS[name][1]) for name in repeats]
    newest = {}

    def read(station: str) -> None:
        newest.update(tell(folder / "data", {"command": "trigger", "station": station})["record"])
        assert newest["status"] != "invalid", f"a refused frame costs less: {newest}"

    def look(station: str) -> None:
        for path in (f"/stations/{station}", f"/records/{newest['seq']}/photo?overlay=true"):
            client.get(path).raise_for_status()

    table(
        """A reading by the daemon, from the trigger through the grab of a JPEG file and the
        evidence photo to the commit; and the console's page of that station, with its overlay.
        `backbone` runs `mobilenetv2`. A cell is the time on the clock, and in brackets the daemon's
        CPU time, after one reading of the smaller size that is not counted.""",
        *("Task", "Method", *(f"{what}, {size}" for size in sizes for what in ("Reading", "Page"))),
    )
    with device(folder, station_sections(list(repeats))) as (daemon, client):
        for task, method in METHODS:
            for ask in (read, look):
                ask(f"{task}-usual-{method}")
            cells = (
                answering(daemon, partial(ask, f"{task}-{size}-{method}"), repeats[size])
                for size, ask in product(repeats, (read, look))
            )
            row(task, f"`{method}`", *cells)


if __name__ == "__main__":
    run_parts(commands, stations)
