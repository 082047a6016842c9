import pytest

from edge.errors import InputError
from edge.inference import rehearsal
from edge.inference.model_file import read_model, verify_model
from tests.rigs.model_parsers import small_model
from tests.rigs.mutations import members_of, resealed, rewired
from tests.rigs.parsers import PARSERS, fuzz

# The other methods take long to train, and are left to benchmarks/fuzz.py.
EXAMPLES = {name: 100 for name in PARSERS if not name.startswith("model")}
EXAMPLES |= {"model zip": 100, "model graph": 5, "model sort backbone": 40}


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_spoilt_input_is_read_or_refused(name, tmp_path):
    assert fuzz(name, tmp_path, EXAMPLES[name])["refused"]


def test_a_network_that_crashes_litert_is_refused(tmp_path):
    members = members_of((path := small_model(tmp_path)).read_bytes())
    # Its first operator writes into a constant: a segmentation fault in LiteRT 2.3.
    graph = rewired(members["graphs/net.tflite"], 0, "outputs", 0, 3)
    path.write_bytes(resealed(members, {"graphs/net.tflite": graph}))
    with pytest.raises(InputError, match="LiteRT cannot run its network 'net'"):
        read_model(path)


def test_a_network_from_elsewhere_is_rehearsed_once(tmp_path, monkeypatch):
    path = small_model(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "another machine"))
    monkeypatch.setattr(rehearsal, "_sound", set())
    verify_model(read_model(path))
    monkeypatch.setattr(rehearsal, "_sound", set())
    monkeypatch.setattr("sys.executable", "/bin/false")
    verify_model(read_model(path))
