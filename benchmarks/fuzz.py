"""Spoilt inputs to every parser, each parser in a child under a cap on memory. Seeded.

Arguments: the inputs a parser (default 2,000), then any words that choose parsers by name.
"""

import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.rigs.parsers import PARSERS, fuzz

_CAP_BYTES = 3_000_000_000
_CHILD = "--child"


def _fuzz_one(name: str, folder: Path, examples: int) -> None:
    resource.setrlimit(resource.RLIMIT_AS, (_CAP_BYTES, _CAP_BYTES))
    began = time.process_time()
    # A model is measured with, and a graph starts a process.
    share = 10 if name.startswith("model") and name != "model zip" else 1
    tally = fuzz(name, folder, examples // share)
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    seconds = time.process_time() - began
    print(f"{name:24}{tally['read']:7}{tally['refused']:9}{seconds:8.1f}{peak_mb:9.0f}")


def main() -> None:
    if sys.argv[1:2] == [_CHILD]:
        return _fuzz_one(sys.argv[2], Path(sys.argv[3]), int(sys.argv[4]))
    examples, *words = sys.argv[1:] or ["2000"]
    print(f"{'':24}{'read':>7}{'refused':>9}{'CPU s':>8}{'peak MB':>9}", flush=True)
    failed = []
    for name in PARSERS:
        if not words or any(word in name for word in words):
            with TemporaryDirectory() as folder:
                command = [sys.executable, "-m", "benchmarks.fuzz", _CHILD, name, folder, examples]
                own = {"XDG_CACHE_HOME": folder, "OPENBLAS_NUM_THREADS": "1"}
                if subprocess.run(command, env=os.environ | own, check=False).returncode:
                    failed.append(name)
    return sys.exit(f"crashed, or raised no PerchError: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
