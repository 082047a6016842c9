"""The commands that neither train nor measure, on usual inputs and on ten times as much.

Name either of device and photos to run only that.
"""

from itertools import cycle, islice
from pathlib import Path
from shutil import copyfile
from tempfile import TemporaryDirectory

from benchmarks.collages import write_set
from benchmarks.cost import CELLS, Cost, copy_converted_backbones, own_cache, run_perch
from benchmarks.tables import row, run_parts, table
from tests.conftest import PUBLIC_PHOTOS
from tests.rigs.console import wait_for_console, write_device
from tests.rigs.device import running_daemon
from tests.rigs.records import open_store, reading

REPEATS = 3
# Stations, and records in the store.
DEVICES = (2, 10_000), (20, 100_000)
LINES = (
    *("--help", "fleet --help", "check", "status", "registers", "snapshot", "support"),
    *("records", "records --json", "records --csv"),
)
PHOTO_COUNTS = 13, 130

_CAMERA = "cameras: {belt: {driver: simulated, scene: belt}}\n"
_STATION = "  belt-{}: {{task: size, camera: belt, mm_per_px: 1, trigger: command}}\n"


def median_cost(folder: Path, line: str) -> Cost:
    costs = (run_perch(folder, *line.split()) for _ in range(REPEATS))
    return sorted(costs, key=lambda cost: cost.wall_s)[REPEATS // 2]


def on_a_device(stations: int, records: int) -> list[Cost]:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        with open_store(folder / "data", "press-3") as store:
            for _ in range(records // 1000):
                store.commit([reading()] * 1000)
        listed = "".join(map(_STATION.format, range(stations)))
        config, port = write_device(folder, f"{_CAMERA}stations:\n{listed}")
        with running_daemon(config):
            wait_for_console(port)
            return [median_cost(folder, line) for line in LINES]


def device() -> None:
    table(
        f"The median of {REPEATS} runs, beside a running daemon with `size` stations. {CELLS}",
        "Command",
        *(f"{stations} stations, {records:,} records" for stations, records in DEVICES),
    )
    columns = [on_a_device(*size) for size in DEVICES]
    for line, *costs in zip(LINES, *columns, strict=True):
        row(f"`perch {line}`", *costs)


def on_photos(count: int) -> dict[str, Cost]:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        copy_converted_backbones(folder)
        (folder / "boards").mkdir()
        boards = cycle(sorted((PUBLIC_PHOTOS / "optics/chessboard-visible/images").glob("*.jpg")))
        for number, board in enumerate(islice(boards, count)):
            copyfile(board, folder / f"boards/{number}.jpg")
        write_set("fill", count, (640, 480), folder / "bins")
        lines = {
            "calibrate lens": "boards --board 9x6 --square-mm 25 --out lens.yaml",
            "label suggest": "bins --count 10",
        }
        return {
            name: run_perch(folder, *name.split(), *rest.split(), **own_cache(folder))
            for name, rest in lines.items()
        }


def photos() -> None:
    table(
        "One run each, on public photos of 640x480, with no features cached.",
        *("Command", *(f"{count} photos" for count in PHOTO_COUNTS)),
    )
    columns = list(map(on_photos, PHOTO_COUNTS))
    for name in columns[0]:
        row(f"`perch {name}`", *(column[name] for column in columns))


if __name__ == "__main__":
    run_parts(device, photos)
