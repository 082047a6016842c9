import importlib

import numba
import pytest

SOURCE = "from edge.tasks.compiling import compiled\n@compiled\ndef double(x):\n    return 2 * x\n"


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
