"""The teaching page: what its order of photos gains, and how long it takes."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.fill_common import public_sets, taken
from benchmarks.fill_labels import at_random, error
from edge.inference.backbones.catalogue import DEFAULT
from edge.optics.frame import MAIN, Frame
from edge.station.collection import MOST_SETS, set_contents
from edge.tasks.sample import Sample
from edge.web.teaching.album import Album
from edge.web.teaching.shelves import COLLECTION, set_name, shelve, stamp_of

COUNTS = 10, 20, 40


def page_order(pool: Sequence[Sample]) -> list[Sample]:
    with TemporaryDirectory() as scratch:
        for row, sample in enumerate(pool):
            contents = set_contents(set_name(row, ""), sample.read_frames())
            shelve(Path(scratch, COLLECTION), contents)
        return [pool[stamp_of(each.name)] for each in Album(Path(scratch)).waiting()]


def errors(pool: Sequence[Sample], test: Sequence[Sample]) -> list[tuple[float, float]]:
    best = page_order(pool)
    return [
        (error(best[:count], test, DEFAULT, None), at_random(pool, count, test, DEFAULT))
        for count in COUNTS
    ]


def gains() -> None:
    for title, samples in public_sets().items():
        if len(samples) > 50:
            thirds = (np.arange(len(samples)) // 3 % 3 == third for third in range(3))
            means = np.mean([errors(taken(samples, ~t), taken(samples, t)) for t in thirds], axis=0)
            print(f"{title}: mean error in points on {len(samples)} photos")
            for count, (ours, drawn) in zip(COUNTS, means, strict=True):
                print(f"{count:5} labels: {ours:5.1f} in the page's order, {drawn:5.1f} at random")


def cpu_ms(work: Callable[[], object]) -> str:
    began = time.process_time()
    work()
    return f"{1000 * (time.process_time() - began):.0f} ms"


def times(waiting: int, labelled: int) -> None:
    random = np.random.default_rng(0)
    with TemporaryDirectory() as scratch:
        folder, names = Path(scratch), [set_name(row, "") for row in range(waiting + labelled)]
        for name in names:
            frame = Frame(random.integers(0, 255, (24, 24), np.uint8))
            shelve(folder / COLLECTION, set_contents(name, {MAIN: frame}))
        for name in names[waiting:]:
            Album(folder).label("fill", name, {"label": "0"})
        listing = cpu_ms(Album(folder).waiting)
        label = cpu_ms(lambda: Album(folder).label("fill", names[0], {"label": "0"}))
    print(f"{waiting} waiting, {labelled} labelled: order {listing}, one label {label}")


def main() -> None:
    times(30, 10)
    times(MOST_SETS, 300)
    gains()


if __name__ == "__main__":
    main()
