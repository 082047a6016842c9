import hashlib
import subprocess
import sys
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
from safetensors.numpy import save_file

from edge.errors import InputError
from edge.inference.backbones import catalogue, mobilenetv2
from edge.inference.backbones.catalogue import find_backbone
from edge.inference.backbones.features import Backbone
from tests.rigs.backbone import tiny_graph

FETCH = """
from edge.errors import PerchError
from edge.inference.backbones.catalogue import find_backbone
try:
    find_backbone("mobilenetv2")
except PerchError as error:
    raise SystemExit(str(error))
"""


@pytest.fixture
def conversions(tmp_path, monkeypatch):
    """Puts stand-in weights for mobilenetv2 in tmp_path, and lists the sizes converted."""
    weights, sizes = tmp_path / "model.safetensors", []
    save_file({"w": np.ones(3)}, weights)
    sha256 = hashlib.sha256(weights.read_bytes()).hexdigest()
    source = replace(catalogue.PRETRAINED["mobilenetv2"], sha256=sha256)
    monkeypatch.setitem(catalogue.PRETRAINED, "mobilenetv2", source)
    monkeypatch.setattr(mobilenetv2, "convert", lambda _, *size: sizes.append(size) or tiny_graph())
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return sizes


def test_a_folder_is_converted_once_for_each_size(tmp_path, conversions):
    assert find_backbone(str(tmp_path)).name == "mobilenetv2"
    assert find_backbone("mobilenetv2").graph == tiny_graph()
    find_backbone(str(tmp_path), (450, 100))
    assert conversions == [(224, 224), (448, 96)]


def test_a_damaged_cache_is_made_again(tmp_path, conversions):
    find_backbone(str(tmp_path))
    (cached,) = (path for path in (tmp_path / "cache" / "perch").iterdir() if path.is_file())
    cached.write_bytes(cached.read_bytes()[:-99])
    assert find_backbone(str(tmp_path)).graph == tiny_graph()
    assert len(conversions) == 2


def test_an_unwritable_cache_does_not_stop_training(tmp_path, conversions, caplog):
    (tmp_path / "cache").touch()
    assert find_backbone(str(tmp_path)).graph == tiny_graph()
    assert "converted each time" in caplog.text


def test_wrong_choices_are_explained(tmp_path):
    with pytest.raises(InputError, match="the nearest is 'dinov2-small'"):
        find_backbone("dino2-small")
    with pytest.raises(InputError, match=r"model\.safetensors: No such file"):
        find_backbone(str(tmp_path))
    (tmp_path / "model.safetensors").write_text("a login page")
    with pytest.raises(InputError, match="not the weights"):
        find_backbone(str(tmp_path))
    with pytest.raises(InputError, match="at most 1024"):
        find_backbone(None, (2000, 224))


class Firewall(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_error(403)


def test_a_hub_out_of_reach_gets_one_line(tmp_path):
    with HTTPServer(("127.0.0.1", 0), Firewall) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        environment = {"HOME": tmp_path, "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}"}
        command = [sys.executable, "-c", FETCH]
        done = subprocess.run(command, capture_output=True, text=True, env=environment, check=False)
        server.shutdown()
    (line,) = done.stderr.splitlines()
    assert "cannot fetch mobilenetv2" in line
    assert "--backbone FOLDER" in line


def test_the_demo_backbone_gives_patches_and_their_mean():
    features = Backbone(find_backbone("demo").graph).features(np.full((50, 70, 3), 99, np.uint8))
    assert features.patches.shape[:2] == (8, 8)
    np.testing.assert_allclose(features.pooled, features.patches.mean(axis=(0, 1)))
