import os
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from edge.errors import InputError
from edge.inference.graph import Graph
from edge.inference.network import load_network, own_network
from edge.inference.quiet import without_greeting
from tests.rigs.backbone import tiny_graph

FIRST_USE = """
import os
import numpy as np
from edge.inference.network import load_network
from tests.rigs.backbone import tiny_graph
threads = os.listdir("/proc/self/task")
network = load_network(tiny_graph())
network.run(np.zeros(network.input_shape, np.float32))
assert os.listdir("/proc/self/task") == threads
"""


def test_equal_graphs_share_a_network_until_its_last_user_goes():
    network = load_network(tiny_graph(7))
    assert load_network(tiny_graph(7)) is network
    assert load_network(tiny_graph(8)) is not network
    watch = weakref.ref(network)
    del network
    assert watch() is None


def test_threads_get_their_own_results():
    network = load_network(tiny_graph())
    batches = np.random.default_rng(0).random((400, *network.input_shape), np.float32)
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(network.run, batches))
    np.testing.assert_array_equal(together, [network.run(batch) for batch in batches])


def test_first_use_prints_nothing_and_starts_no_thread():
    command, root = [sys.executable, "-c", FIRST_USE], Path(__file__).parents[2]
    done = subprocess.run(command, capture_output=True, text=True, cwd=root, check=False)
    assert (done.returncode, done.stderr) == (0, "")


def test_other_messages_are_passed_on(capfd):
    with without_greeting():
        os.write(2, b"camera lost\n")
    assert capfd.readouterr().err == "camera lost\n"


def test_bytes_that_are_no_graph_are_refused():
    with pytest.raises(InputError, match="cannot run"):
        load_network(b"not a flatbuffer at all")


def test_a_graph_of_convolutions_runs_at_any_size():
    graph = Graph((1, 8, 8, 3))
    network = own_network(graph.finish(graph.conv(graph.input, np.ones((1, 3, 1, 1)))))
    for shape in ((1, 20, 12, 3), (1, 8, 8, 3)):
        (sums,) = network.run_at_any_size(np.ones(shape, np.float32))
        np.testing.assert_array_equal(sums, np.full((*shape[:3], 1), 3))
