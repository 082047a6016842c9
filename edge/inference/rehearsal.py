"""Runs a graph from a file in a child process first, since a damaged one can crash LiteRT."""

import os
import resource
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from edge import __version__
from edge.errors import PerchError
from edge.formats.model_zip import sha256
from edge.inference.cache import cache_folder
from edge.inference.checks import record_checks
from edge.inference.network import Network

MAX_MEMORY_BYTES = 4_000_000_000
MAX_CPU_S = 300

_sound: set[str] = set()


def runs_safely(graph: bytes) -> bool:
    """A child starts only for a graph that is new to this machine. Raises PerchError."""
    digest = sha256(graph)
    # Path.exists raises where the cache may not be entered.
    if digest in _sound or os.path.exists(_mark(digest)):  # noqa: PTH110
        return True
    try:
        child = subprocess.run(
            [sys.executable, "-m", __name__],
            input=graph,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd=Path(__file__).parents[2],
            env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
            check=False,
        )
    except OSError as error:
        raise PerchError(f"cannot start a process to try the model ({error.strerror})") from None
    if child.returncode == 0:
        note_sound(digest)
    return child.returncode == 0


def note_sound(digest: str) -> None:
    """The graph with this hash has run here."""
    _sound.add(digest)
    with suppress(OSError):
        _mark(digest).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        _mark(digest).touch()


def _mark(digest: str) -> Path:
    return cache_folder() / "sound" / f"{__version__}-{digest}"


def _rehearse() -> None:
    limits = {
        resource.RLIMIT_AS: MAX_MEMORY_BYTES,
        resource.RLIMIT_CPU: MAX_CPU_S,
        resource.RLIMIT_CORE: 0,
    }
    for kind, most in limits.items():
        # It is refused where the limit is lower already.
        with suppress(ValueError):
            resource.setrlimit(kind, (most, most))
    record_checks(Network(sys.stdin.buffer.read()))


if __name__ == "__main__":
    _rehearse()
