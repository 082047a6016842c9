import shutil
import subprocess
import sys

import numpy as np

from edge.optics.frame import Frame
from edge.station.collection import set_contents
from edge.training.dataset import read_dataset
from edge.web.teaching.album import Album
from edge.web.teaching.ordering import worth_sending
from edge.web.teaching.shelves import (
    COLLECTION,
    LABELLED,
    UNCERTAIN,
    note_view,
    read_shelf,
    shelve,
)
from tests.rigs.teaching import bar, keep

DAY_S = 86400


def waiting(folder):
    return [each.name for each in Album(folder).waiting()]


def groups(folder, task, labels, step_s):
    for number, cells in enumerate(labels):
        name = keep(folder, bar(number), number * step_s)
        Album(folder).label(task, name, cells)
    return [sample.group for sample in read_dataset(folder / LABELLED)]


def test_the_page_needs_no_library_for_arrays_or_images():
    check = "import sys, edge.web.teaching.page; assert not {'numpy', 'cv2'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)


def test_a_labelled_photo_outlasts_the_collection_and_can_wait_again(tmp_path):
    name = keep(tmp_path, bar(50), 1)
    Album(tmp_path).label("fill", name, {"label": "41 to 50"})
    shutil.rmtree(tmp_path / COLLECTION)
    (sample,) = read_dataset(tmp_path / LABELLED)
    assert (sample.cells, sample.read_frames()["main"].size) == ({"label": "41 to 50"}, (24, 100))
    assert waiting(tmp_path) == []
    Album(tmp_path).discard("fill", name)
    assert (waiting(tmp_path), Album(tmp_path).lessons) == ([], [])
    Album(tmp_path).label("fill", name, {})
    assert waiting(tmp_path) == [name]


def test_every_band_reaches_the_data_set(tmp_path):
    frames = {"visible": Frame(bar(9)), "heat": Frame(np.full((8, 8), 40_000, np.uint16))}
    shelve(tmp_path / COLLECTION, set_contents("0" * 13, frames))
    Album(tmp_path).label("defect", "0" * 13, {"label": "ok"})
    (sample,) = read_dataset(tmp_path / LABELLED)
    assert (sample.bands, sample.read_frames()["heat"].pixels.max()) == (tuple(frames), 40_000)


def test_what_a_person_saved_from_a_spreadsheet_is_kept(tmp_path):
    first, second = (keep(tmp_path, bar(level), level, LABELLED) for level in (1, 2))
    table = f"File;d50;Group;Note\r\n{first}.main.jpg;7,5;Monday;wet\r\nlab/other.jpg;9;;\r\n"
    (tmp_path / LABELLED / "labels.csv").write_text(table, "utf-8-sig")
    assert Album(tmp_path).labels == {first: {"d50": "7.5"}}
    Album(tmp_path).label("size", first, {"d80": "8"})
    Album(tmp_path).label("size", second, {"d50": "3"})
    assert Album(tmp_path).rows == [
        {"file": "lab/other.jpg", "d50": "9"},
        {"file": f"{first}.main.jpg", "d80": "8", "group": "Monday", "note": "wet"},
        {"file": f"{second}.main.jpg", "d50": "3", "group": "sample-2"},
    ]


def test_days_are_held_out_where_there_are_enough(tmp_path):
    found = groups(tmp_path, "fill", [{"label": "0"}] * 6, DAY_S / 2)
    assert found == [f"day-1970-01-0{day}" for day in (1, 1, 2, 2, 3, 3)]


def test_within_an_hour_neighbours_are_held_out_together_and_no_class_whole(tmp_path):
    found = groups(tmp_path, "sort", [{"label": "nut"}] * 10 + [{"label": "bolt"}] * 10, 60)
    assert found == 2 * [f"stretch-{number}" for number in (1, 1, 2, 2, 3, 3, 4, 4, 5, 5)]


def test_photos_of_one_sieved_sample_are_one_group(tmp_path):
    found = groups(tmp_path, "size", [{"d50": mm} for mm in "5585"], DAY_S)
    assert found == ["sample-1", "sample-1", "sample-2", "sample-1"]


def test_taken_and_doubted_photos_come_first_and_near_copies_last(tmp_path):
    levels = [10, 11, 12, 13, 14, 50, 51, 52, 90, 91]
    names = {keep(tmp_path, bar(level), level): level for level in levels}
    assert {names[name] // 10 for name in waiting(tmp_path)[:3]} == {1, 5, 9}
    Album(tmp_path).label("fill", min(names), {"label": "1 to 10"})
    doubted, taken = keep(tmp_path, bar(12), 1, UNCERTAIN), keep(tmp_path, bar(12), 2, LABELLED)
    order = waiting(tmp_path)
    assert order[:2] == [taken, doubted]
    assert {names[name] // 10 for name in order[2:4]} == {5, 9}


def test_acceptance_of_earlier_views_ends_with_the_next_change(tmp_path):
    name = keep(tmp_path, bar(5), 1, view="aaaaaa")
    note_view(tmp_path, "bbbbbb")
    assert waiting(tmp_path) == []
    Album(tmp_path).accept_earlier_views()
    assert waiting(tmp_path) == [name]
    note_view(tmp_path, "cccccc")
    assert waiting(tmp_path) == []


def test_only_what_is_new_is_worth_sending(tmp_path):
    def sent(held):
        pool = list(read_shelf(tmp_path / COLLECTION).values())
        return {each.name for each in worth_sending(pool, held, 4)}

    for level in range(10, 30):
        keep(tmp_path, bar(level), level)
    held = sent(set())
    assert (len(held), sent(held)) == (4, set())
    keep(tmp_path, bar(20), 99)
    assert sent(held) == set()
    full = keep(tmp_path, bar(90), 100)
    assert sent(held) == {full}
