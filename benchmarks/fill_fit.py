"""Time and memory of `perch train fill` on 100 photos with nothing cached, then with 5 more."""

import tempfile
from pathlib import Path

from benchmarks.cost import own_cache, run_perch
from tests.conftest import PUBLIC_PHOTOS

SKIPS = PUBLIC_PHOTOS / "fill" / "rolloff-skips"


def train(folder: Path, count: int) -> None:
    header, *rows = (SKIPS / "labels.csv").read_text().splitlines()
    (folder / "labels.csv").write_text("\n".join([header, *(f"{SKIPS}/{r}" for r in rows[:count])]))
    cost = run_perch(folder, "train", "fill", ".", "--out", "m.perch", **own_cache(folder))
    print(f"{count} photos: {cost}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        train(Path(scratch), 100)
        train(Path(scratch), 105)
