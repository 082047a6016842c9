import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from edge import clock
from edge.errors import PerchError
from edge.formats.records import Event
from edge.store.reader import read_records
from tests.rigs.records import open_store, reading, seqs, stored


def test_numbering_state_and_latest_carry_on_after_a_restart(tmp_path):
    with open_store(tmp_path) as store:
        assert store.state("bin") == {}
        first, _ = store.commit(
            [reading(), Event("bin", clock.now(), "x")], state=("bin", {"n": 1})
        )
    with open_store(tmp_path) as store:
        assert store.state("bin") == {"n": 1}
        assert store.latest() == {"bin": first}
        [third] = store.commit([reading()])
    assert (third["seq"], third["store"]) == (3, first["store"])
    assert third["run"] != first["run"]
    assert stored(tmp_path)[::2] == [first, third]


def test_threads_share_one_unbroken_sequence(tmp_path):
    with open_store(tmp_path) as store, ThreadPoolExecutor(4) as pool:
        made = list(pool.map(lambda n: store.commit([reading(f"s{n % 4}")])[0], range(60)))
    assert sorted(seqs(made)) == seqs(stored(tmp_path)) == list(range(1, 61))


def test_subscribers_hear_of_what_is_committed_even_if_one_fails(tmp_path):
    heard = []
    with open_store(tmp_path) as store:
        store.subscribe(lambda records: 1 / 0)
        store.subscribe(lambda records: heard.append((records, stored(tmp_path))))
        made = store.commit([reading()])
    assert heard == [(made, made)]


def test_a_second_store_on_the_folder_is_refused(tmp_path):
    with open_store(tmp_path), pytest.raises(PerchError, match=f"{tmp_path}: another Perch"):
        open_store(tmp_path)


def test_a_kill_leaves_the_record_and_its_photo_and_no_lock(tmp_path, pytestconfig):
    script = """if True:
        import os, pathlib, sys
        from edge.store.photos import Photos
        from tests.rigs.records import open_store, reading
        Photos.keep = lambda *_: os.kill(os.getpid(), 9)
        with open_store(pathlib.Path(sys.argv[1])) as store:
            store.commit([reading()], photo=b"jpeg")
    """
    assert (
        subprocess.call([sys.executable, "-c", script, tmp_path], cwd=pytestconfig.rootpath) == -9
    )
    (tmp_path / "drafts" / "never-committed.jpg").touch()
    [record] = stored(tmp_path)
    with open_store(tmp_path):
        assert list(tmp_path.rglob("*.jpg")) == [tmp_path / record["photo"]]


def test_a_restored_disk_repeats_a_seq_only_under_a_new_run(tmp_path):
    with open_store(tmp_path / "disk") as store:
        store.commit([reading()])
        shutil.copytree(tmp_path / "disk", tmp_path / "copy")
        [original] = store.commit([reading()])
    with open_store(tmp_path / "copy") as store:
        [again] = store.commit([reading()])
    assert (again["store"], again["seq"]) == (original["store"], original["seq"])
    assert again["run"] != original["run"]


def test_reading_creates_nothing_where_there_is_no_store(tmp_path):
    assert list(read_records(tmp_path)) == list(read_records(tmp_path / "none")) == []
    assert list(tmp_path.iterdir()) == []


def test_a_slow_reader_gets_all_that_was_there_at_its_start(tmp_path):
    folder = tmp_path / "données ?#%20"
    with open_store(folder) as store:
        store.commit([reading()] * 450)
        reader = read_records(folder)
        next(reader)
        store.commit([reading()])
        assert len(list(reader)) == 449


def test_a_file_in_place_of_the_folder_names_the_key(tmp_path):
    (tmp_path / "data").touch()
    with pytest.raises(PerchError, match=r"device\.data_dir"):
        open_store(tmp_path / "data")
