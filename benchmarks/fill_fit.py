"""Time and memory of `perch train fill` on 100 photos with nothing cached, then with 5 more."""

import os
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.fill_common import PHOTOS

SKIPS = PHOTOS / "fill" / "rolloff-skips"


def train(folder: Path, count: int) -> None:
    header, *rows = (SKIPS / "labels.csv").read_text().splitlines()
    (folder / "labels.csv").write_text("\n".join([header, *(f"{SKIPS}/{r}" for r in rows[:count])]))
    command = [sys.executable, "-m", "edge", "train", "fill", folder, "--out", folder / "m.perch"]
    # The hub's downloads stay where they are; the conversion is part of the first fit.
    hub = os.environ.get("HF_HOME", Path.home() / ".cache" / "huggingface")
    environment = {**os.environ, "XDG_CACHE_HOME": folder, "HF_HOME": hub}
    started = time.monotonic()
    _, status, usage = os.wait4(os.posix_spawn(sys.executable, command, environment), 0)
    if status:
        raise SystemExit("the fit failed")
    print(
        f"{count} photos: {time.monotonic() - started:.1f} s, "
        f"{usage.ru_utime + usage.ru_stime:.1f} s of CPU time, {usage.ru_maxrss / 1024:.0f} MB"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        train(Path(scratch), 100)
        train(Path(scratch), 105)
