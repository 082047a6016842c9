"""Builds the rigs' libraries, which stand between one process and the C library."""

import subprocess
from pathlib import Path


def preloading(name, folder):
    """The environment variable that gives a process tests/rigs/`name`.c."""
    library, source = folder / f"{name}.so", Path(__file__).with_name(f"{name}.c")
    subprocess.run(["gcc", "-shared", "-fPIC", "-o", library, source], check=True)
    return {"LD_PRELOAD": str(library)}
