import importlib
import os
import subprocess
import sys

import numba
import pytest
from numba.core.caching import Cache

SOURCE = "from edge.tasks.compiling import compiled\n@compiled\ndef double(x):\n    return 2 * x\n"
LOAD_THEN_COMPILE = """
import sys
import numpy as np
from loops import double
for x in (3, np.array([1.0, 2.0])):
    twice = np.asarray(double(x)).tolist()
    print(twice, double.stats.cache_hits.total(), "numba.np.linalg" in sys.modules)
"""


@pytest.fixture
def fresh(tmp_path, monkeypatch):
    """Gives the function as a new process would have it."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "loops.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    return lambda: importlib.reload(importlib.import_module("loops")).double


def test_a_cache_that_a_power_cut_has_emptied_is_made_anew(fresh, tmp_path):
    assert fresh()(2) == 4
    for file in tmp_path.glob("cache/*/*"):
        file.write_bytes(b"")
    assert fresh()(3) == 6
    again = fresh()
    assert (again(4), again.stats.cache_hits.total()) == (8, 1)


def test_a_numba_without_the_private_method_keeps_its_cache(fresh, monkeypatch):
    assert fresh()(2) == 4
    renamed = Cache._load_overload
    monkeypatch.delattr(Cache, "_load_overload")
    monkeypatch.setattr(Cache, "load_overload", renamed)
    again = fresh()
    assert (again(3), again.stats.cache_hits.total()) == (6, 1)


def test_a_new_process_loads_without_the_compiler_and_can_still_compile(fresh, tmp_path):
    assert fresh()(2) == 4
    environment = {**os.environ, "NUMBA_CACHE_DIR": numba.config.CACHE_DIR}
    printed = subprocess.check_output(
        [sys.executable, "-c", LOAD_THEN_COMPILE], cwd=tmp_path, env=environment, text=True
    )
    assert printed.splitlines() == ["6 1 False", "[2.0, 4.0] 1 True"]
