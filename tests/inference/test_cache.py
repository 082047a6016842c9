import os
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
import pytest

from edge.inference import cache, parallel
from edge.inference.backbones.features import Backbone, FittingBackbone
from edge.inference.cache import ArrayCache
from edge.inference.network import Network
from edge.inference.parallel import on_all_cores
from tests.rigs.backbone import tiny_graph

PHOTOS = np.random.default_rng(0).integers(0, 256, (20, 40, 50, 3), np.uint8)


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(cache, "LEAST_FREE_BYTES", 0)


def patches(backbone):
    return [features.patches for features in on_all_cores(backbone.features, PHOTOS)]


def test_a_second_fit_runs_no_network_and_gets_the_same(monkeypatch):
    first = patches(FittingBackbone(tiny_graph()))
    np.testing.assert_allclose(first, patches(Backbone(tiny_graph())), rtol=1e-3, atol=1e-4)
    assert not np.allclose(first, patches(FittingBackbone(tiny_graph(1))))
    monkeypatch.delattr(Network, "run")
    np.testing.assert_array_equal(first, patches(FittingBackbone(tiny_graph())))


def test_a_batch_runs_networks_side_by_side_and_stations_share_one(monkeypatch):
    monkeypatch.setattr(parallel, "WORKERS", 2)
    backbone, run, used = Backbone(tiny_graph()), Network.run, set()
    both = Barrier(2, timeout=60)

    def run_together(network, batch):
        used.add(network)
        both.wait()
        return run(network, batch)

    monkeypatch.setattr(Network, "run", run_together)
    with ThreadPoolExecutor(2) as stations:
        shared = [features.patches for features in stations.map(backbone.features, PHOTOS[:2])]
    assert len(used) == 1
    batch = [features.patches for features in on_all_cores(backbone.features, PHOTOS[:2])]
    assert len(used) == 2
    np.testing.assert_array_equal(batch, shared)


def test_damaged_features_are_made_again(tmp_path):
    first = patches(FittingBackbone(tiny_graph()))
    for length, path in enumerate(tmp_path.rglob("*.npz")):
        content = path.read_bytes()
        path.write_bytes(content[:length] if length % 2 else content.replace(b"\0\0", b"\0\1"))
    np.testing.assert_array_equal(first, patches(FittingBackbone(tiny_graph())))


def test_the_least_recently_used_go_first(tmp_path):
    arrays = ArrayCache(tmp_path, most_bytes=50_000)
    for number in range(20):
        arrays.put(str(number), {"a": np.zeros(1000)})
        os.utime(tmp_path / f"{number}.npz", (number, number))
        assert arrays.get("0")
        assert sum(path.stat().st_size for path in tmp_path.iterdir()) <= 50_000
    assert arrays.get("19")
    assert arrays.get("1") is None


def test_a_disk_that_is_nearly_full_is_left_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "LEAST_FREE_BYTES", 2**62)
    ArrayCache(tmp_path).put("key", {"a": np.zeros(1)})
    assert not list(tmp_path.iterdir())
