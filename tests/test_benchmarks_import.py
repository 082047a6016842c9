import subprocess
import sys
from pathlib import Path

# In a process of its own, because some benchmarks change the environment as they load.
IMPORT_EACH = """
from importlib import import_module
from pkgutil import iter_modules

for module in iter_modules(["benchmarks"]):
    try:
        import_module(f"benchmarks.{module.name}")
        print(module.name)
    except ModuleNotFoundError as error:
        if error.name not in ("diplib", "pymodbus", "timm", "torch"):
            raise
"""


def test_no_benchmark_imports_what_has_moved():
    root = Path(__file__).parents[1]
    command = [sys.executable, "-c", IMPORT_EACH]
    result = subprocess.run(command, cwd=root, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    assert {"all", "kills", "year"} <= set(result.stdout.split())
