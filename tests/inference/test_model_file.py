import hashlib
import io
import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest

from edge.errors import InputError
from edge.formats import manifest
from edge.inference import model_file
from edge.inference.model import Model
from edge.inference.model_file import read_model, verify_model, write_model
from tests.rigs.backbone import tiny_graph

MODEL = Model(
    task="fill",
    method="backbone",
    bands=("main",),
    labels=("0", "no_bin"),
    parameters={"backbone": "tiny"},
    accuracy={"class_accuracy": 0.5},
    graphs={"backbone": tiny_graph()},
    arrays={"head": np.arange(6.0).reshape(2, 3)},
)


@pytest.fixture
def path(tmp_path):
    write_model(MODEL, tmp_path / "copper.perch")
    return tmp_path / "copper.perch"


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rezip(path, contents):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in contents.items():
            archive.writestr(name, content)


def with_manifest(contents, **changes):
    text = json.dumps(json.loads(contents["manifest.json"]) | changes).encode()
    return contents | {"manifest.json": text, "manifest.sha256": hashlib.sha256(text).hexdigest()}


def refusal(path):
    with pytest.raises(InputError) as raised:
        read_model(path)
    message = str(raised.value)
    assert message.startswith(f"{path}: ")
    assert "\n" not in message
    return message


def test_a_model_comes_back_whole(path):
    model = read_model(path)
    for field in ("task", "method", "bands", "labels", "parameters", "accuracy", "graphs"):
        assert getattr(model, field) == getattr(MODEL, field)
    np.testing.assert_array_equal(model.arrays["head"], MODEL.arrays["head"])
    verify_model(model)


def test_the_name_follows_the_content(path):
    name = read_model(path).name
    write_model(read_model(path), path)
    assert read_model(path).name == name
    write_model(replace(MODEL, arrays={"head": np.zeros(2)}), path)
    assert read_model(path).name != name
    assert name.startswith("copper@")
    assert len(name) == len("copper@5d1e07")


def test_format_1_stays_readable(tmp_path):
    text = b"""{"format": 1, "task": "size", "method": "watershed", "labels": [], "bands": ["main"],
        "parameters": {"depth": 4}, "accuracy": {}, "graphs": {}, "arrays": {}}"""
    contents = {"manifest.json": text, "manifest.sha256": hashlib.sha256(text).hexdigest()}
    rezip(tmp_path / "old.perch", contents)
    assert read_model(tmp_path / "old.perch").parameters == {"depth": 4}


def test_an_older_file_is_migrated(path, monkeypatch):
    steps = [*manifest.MIGRATIONS, lambda old: old | {"method": "renamed"}]
    monkeypatch.setattr(manifest, "MIGRATIONS", steps)
    assert read_model(path).method == "renamed"
    write_model(MODEL, path)
    assert read_model(path).method == "backbone"


def test_a_newer_file_asks_for_an_upgrade(path):
    rezip(path, with_manifest(members(path), format=99, novelty=1))
    assert "upgrade Perch" in refusal(path)


def test_other_files_are_not_models(path, tmp_path):
    assert "No such file" in refusal(tmp_path / "missing.perch")
    assert "directory" in refusal(tmp_path)
    rezip(path, {"notes.txt": "hello"})
    assert "not a Perch model" in refusal(path)
    path.write_bytes(b"")
    assert "not a Perch model" in refusal(path)


def test_no_cut_or_flipped_byte_gives_another_model(path):
    content, name = path.read_bytes(), read_model(path).name
    for place in [*range(4, len(content), 211), *range(len(content) - 300, len(content))]:
        path.write_bytes(content[:place])
        assert "cut short" in refusal(path)
        path.write_bytes(content[:place] + bytes([content[place] ^ 255]) + content[place + 1 :])
        try:
            # A zip has bytes that mean nothing, such as dates.
            assert read_model(path).name == name
        except InputError:
            refusal(path)


@pytest.mark.parametrize("member", ["manifest.json", "graphs/backbone.tflite", "arrays/head.npy"])
def test_an_altered_part_is_refused(path, member):
    contents = members(path)
    rezip(path, contents | {member: contents[member] + b" "})
    assert "altered" in refusal(path)


def test_an_array_of_objects_is_never_unpickled(path):
    buffer = io.BytesIO()
    np.save(buffer, np.array([{}]), allow_pickle=True)
    arrays = {"head": {"sha256": hashlib.sha256(buffer.getvalue()).hexdigest()}}
    contents = members(path) | {"arrays/head.npy": buffer.getvalue()}
    rezip(path, with_manifest(contents, arrays=arrays))
    assert "damaged" in refusal(path)


def test_a_small_file_that_unpacks_past_the_limit_is_refused(path, monkeypatch):
    monkeypatch.setattr(model_file, "MAX_MODEL_MB", 1)
    rezip(path, members(path) | {"arrays/head.npy": bytes(2_000_000)})
    assert "over the limit of 1 MB" in refusal(path)


def test_verify_notices_a_network_that_computes_something_else(path):
    with pytest.raises(InputError, match="other results"):
        verify_model(replace(read_model(path), graphs={"backbone": tiny_graph(seed=1)}))


def test_an_unwritable_place_is_named(tmp_path):
    with pytest.raises(InputError, match="nowhere"):
        write_model(MODEL, tmp_path / "nowhere" / "copper.perch")
