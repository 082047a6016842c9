import weakref
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from edge.inference import parallel
from edge.inference.copies import load_copies
from edge.inference.parallel import on_all_cores
from tests.rigs.backbone import tiny_graph


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(parallel, "WORKERS", 2)


def borrowed(copies, together):
    def borrow(_):
        with copies.borrow() as network:
            together.wait()
            return network

    return set(on_all_cores(borrow, "ab"))


def test_stations_that_read_at_once_share_one_copy_a_core():
    stations, together = [load_copies(tiny_graph(11)) for _ in range(5)], Barrier(2, timeout=60)
    with ThreadPoolExecutor(len(stations)) as pool:
        used = list(pool.map(lambda copies: borrowed(copies, together), stations))
    assert len(set().union(*used)) == 2


def test_the_copies_go_with_their_last_station():
    copies = load_copies(tiny_graph(12))
    watches = [weakref.ref(each) for each in borrowed(copies, Barrier(2, timeout=60))]
    del copies
    assert [watch() for watch in watches] == [None, None]
