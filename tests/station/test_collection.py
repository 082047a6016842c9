import shutil

import numpy as np
import pytest

from edge.cameras import simulated
from edge.optics.frame import MAIN, Frame
from edge.station import collection
from edge.station.collection import TO_LABEL, Collection
from edge.station.evidence import Evidence
from edge.store.settings import StorageSettings
from edge.tasks.fill import TASK
from edge.tasks.protocol import Measurement
from edge.training.dataset import read_dataset

STORAGE = StorageSettings(keep_free=0)
CAMERA = simulated.Settings(driver="simulated")


@pytest.fixture(autouse=True)
def ten_sets(monkeypatch):
    monkeypatch.setattr(collection, "MOST_SETS", 10)


def bin_at(level):
    pixels = np.zeros((100, 24), np.uint8)
    pixels[:level] = 200
    return {MAIN: Frame(pixels)}


def levels(folder):
    samples = read_dataset(folder / TO_LABEL)
    return [int((sample.read_frames()[MAIN].grey()[:, 0] > 100).sum()) for sample in samples]


def test_a_slow_filling_is_covered_evenly_across_restarts(tmp_path):
    for level in range(100):
        Collection(tmp_path, STORAGE).offer(bin_at(level), 3600 * level)
    assert np.diff([0, *levels(tmp_path), 100]).max() <= 20
    assert len(list(tmp_path.glob("*.jpg"))) == len(list(tmp_path.glob(".*"))) == 10


def test_a_still_scene_is_kept_once(tmp_path):
    kept = Collection(tmp_path, STORAGE)
    for second in range(5):
        kept.offer(bin_at(50), second)
    assert levels(tmp_path) == [50]


def test_nothing_is_dropped_once_labelling_has_begun(tmp_path):
    kept = Collection(tmp_path, STORAGE)
    for level in range(100):
        if level == 15:
            (tmp_path / "labels.csv").write_text("file,label\n")
            photos = set(tmp_path.glob("*.jpg"))
        kept.offer(bin_at(level), level)
    assert set(tmp_path.glob("*.jpg")) == photos


def test_labels_typed_into_the_stations_own_table_are_kept(tmp_path):
    kept, table = Collection(tmp_path, STORAGE), tmp_path / TO_LABEL
    for level in range(100):
        if level == 5:
            table.write_bytes(typed := table.read_bytes().replace(b",,", b",50,", 1))
            taught = levels(tmp_path)
        kept.offer(bin_at(level), level)
    assert (table.read_bytes(), levels(tmp_path)) == (typed, taught)


def test_a_folder_that_was_deleted_begins_anew(tmp_path):
    kept = Collection(tmp_path / "kept", STORAGE)
    kept.offer(bin_at(50), 0)
    shutil.rmtree(tmp_path / "kept")
    kept.offer(bin_at(50), 1)
    assert levels(tmp_path / "kept") == [50]


def test_every_band_is_kept_at_its_depth(tmp_path):
    random = np.random.default_rng(0)
    frames = {"visible": bin_at(9)[MAIN], "heat": Frame(random.integers(0, 2**16, (8, 8), "u2"))}
    Collection(tmp_path, STORAGE).offer(frames, 1.8e9)
    (sample,) = read_dataset(tmp_path / TO_LABEL)
    assert (sample.bands, sample.group) == (("visible", "heat"), "day-2027-01-15")
    np.testing.assert_array_equal(sample.read_frames()["heat"].pixels, frames["heat"].pixels)


@pytest.mark.parametrize("limit", [{"photo_quota": 0}, {"keep_free": 1e18}])
def test_the_storage_settings_hold(tmp_path, limit):
    Collection(tmp_path, STORAGE.model_copy(update=limit)).offer(bin_at(50), 0)
    assert not list(tmp_path.iterdir())


def test_a_station_collects_without_a_model_and_where_its_model_doubts(tmp_path):
    evidence = Evidence(tmp_path, STORAGE, CAMERA, None)
    evidence.photo(TASK, bin_at(10), Measurement("ok", {"level_pct": 10}))
    evidence.photo(TASK, bin_at(40), Measurement("uncertain", {"level_pct": 5}, "unfamiliar"))
    evidence.photo(TASK, bin_at(20), Measurement("invalid", reason="dark"))
    evidence.photo(TASK, bin_at(70), Measurement("invalid", reason="no_model"))
    assert levels(tmp_path / "collection") == [70]
    assert levels(tmp_path / "uncertain") == [40]


def test_a_model_that_doubts_everything_fills_no_disk(tmp_path):
    evidence = Evidence(tmp_path, STORAGE, CAMERA, None)
    for level in range(5, 100, 5):
        evidence.photo(TASK, bin_at(level), Measurement("uncertain", {"level_pct": 5}))
    kept = levels(tmp_path / "uncertain")
    # It pauses after the first that comes when it is full.
    assert len(kept) == 3
    assert max(kept) <= 20


def test_photos_of_an_earlier_view_are_not_listed_and_go_first(tmp_path):
    kept = Collection(tmp_path, STORAGE)
    for level in range(5, 65, 5):
        kept.offer(bin_at(level), level, "aaaaaa" if level <= 20 else "bbbbbb")
    assert levels(tmp_path) == list(range(25, 65, 5))
    assert len(list(tmp_path.glob("*-aaaaaa.*jpg"))) == 2


def test_a_folder_that_cannot_be_written_costs_no_evidence(tmp_path, caplog):
    (tmp_path / "collection").touch()
    evidence = Evidence(tmp_path, STORAGE, CAMERA, None)
    for _ in range(2):
        assert evidence.photo(TASK, bin_at(70), Measurement("invalid", reason="no_model"))
    assert len(caplog.records) == 1
