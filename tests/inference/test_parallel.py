from threading import Barrier, get_ident

import pytest

from edge.inference import parallel
from edge.inference.parallel import on_all_cores


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(parallel, "WORKERS", 2)


@pytest.mark.parametrize("count", [0, 1, 2, 9])
def test_results_keep_their_order(count):
    assert list(on_all_cores(str, iter(range(count)))) == list(map(str, range(count)))


def test_the_tiles_of_a_lone_photo_run_side_by_side():
    both = Barrier(2, timeout=60)
    (turns,) = on_all_cores(lambda tiles: set(on_all_cores(lambda _: both.wait(), tiles)), ["ab"])
    assert turns == {0, 1}


def test_the_tiles_of_many_photos_start_no_more_threads():
    def tiles_stay_here(tiles):
        return set(on_all_cores(lambda _: get_ident(), tiles)) == {get_ident()}

    assert all(on_all_cores(tiles_stay_here, ["ab", "cd"]))
