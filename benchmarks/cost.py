"""What one run of the `perch` command costs."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from edge.inference.cache import cache_folder
from tests.conftest import PERCH

CELLS = "A cell is the time on the clock, the CPU time in brackets, and the peak of memory."

# An installed Perch has its bytecode.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

# A small process in between, because a child's peak of memory starts at its parent's.
_STOPWATCH = """
import os, sys, time
began = time.monotonic()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
cost = time.monotonic() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6
print(*cost, file=sys.stderr)
sys.exit(status != 0)
"""


@dataclass(frozen=True)
class Cost:
    wall_s: float
    cpu_s: float
    peak_mb: float

    def __str__(self) -> str:
        wall, cpu = (f"{s:.{1 if s >= 1 else 2}f}" for s in (self.wall_s, self.cpu_s))
        return f"{wall} s ({cpu}), {self.peak_mb:.0f} MB"


def own_cache(folder: Path) -> dict[str, str]:
    """Variables that keep Perch's cache in this folder. The hub's downloads stay where they are."""
    usual = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    hub = os.environ.get("HF_HOME", usual / "huggingface")
    return {"XDG_CACHE_HOME": str(folder), "HF_HOME": str(hub)}


def copy_converted_backbones(folder: Path) -> None:
    """For `own_cache`, so that a run pays for its photos' features but for no conversion."""
    (folder / "perch").mkdir()
    for converted in cache_folder().glob("*.perch"):
        shutil.copy(converted, folder / "perch")


def run_perch(folder: Path, *arguments: object, **variables: str) -> Cost:
    """Leaves what it prints in the folder's `printed`, and ends the benchmark if it fails."""
    words = list(map(str, arguments))
    with (folder / "printed").open("w") as printed:
        ended = subprocess.run(
            [sys.executable, "-S", "-c", _STOPWATCH, PERCH, *words],
            cwd=folder,
            env=os.environ | variables,
            stdout=printed,
            stderr=subprocess.PIPE,
            text=True,
            check=False,
        )
    *log, cost = ended.stderr.splitlines()
    if ended.returncode:
        raise SystemExit("\n".join([f"perch {' '.join(words)} failed:", *log]))
    return Cost(*map(float, cost.split()))
