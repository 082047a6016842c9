import json
import shutil

import cv2
import pytest

from edge.simulation.hall import Hall
from edge.training.dataset import read_dataset


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    """Three levels of one bin, each photographed four times."""
    folder = tmp_path_factory.mktemp("photos")
    for hour in (0, 3, 6):
        for second in range(4):
            pixels = Hall().shoot(3600 * hour + second).pixels[100:540, 80:500, ::-1]
            cv2.imwrite(str(folder / f"{hour}-{second}.jpg"), pixels)
    return folder


def test_two_rounds_cover_every_level_and_make_one_set(perch, photos, tmp_path):
    def suggest(*flags):
        done = perch("label", "suggest", photos, "--backbone", "demo", "--json", *flags)
        assert done.returncode == 0, done.stderr
        return [json.loads(line)["file"][-7] for line in done.stdout.splitlines()]

    first = suggest("--count", 2, "--out", tmp_path / "a")
    table = tmp_path / "a" / "labels.csv"
    table.write_text(table.read_text().replace(".jpg,", ".jpg,50"))
    second = suggest("--count", 1, "--labelled", tmp_path / "a", "--out", tmp_path / "b")
    assert sorted(first + second) == ["0", "3", "6"]
    samples = read_dataset(tmp_path / "b")
    assert [sample.cells.get("label") for sample in samples] == ["50", "50", None]
    assert all(sample.read_frames() for sample in samples)


def test_a_label_is_no_formula_in_the_new_table(perch, photos, tmp_path):
    (tmp_path / "set" / "=1+1").mkdir(parents=True)
    shutil.copy(photos / "0-0.jpg", tmp_path / "set" / "=1+1")
    flags = "--count", 1, "--labelled", tmp_path / "set", "--out", tmp_path / "new"
    assert perch("label", "suggest", photos, "--backbone", "demo", *flags).returncode == 0
    assert ".jpg,'=1+1" in (tmp_path / "new" / "labels.csv").read_text()


def test_a_folder_that_is_in_use_is_not_written_to(perch, photos):
    done = perch("label", "suggest", photos, "--out", photos)
    assert (done.returncode, "new or empty folder" in done.stderr) == (2, True)
