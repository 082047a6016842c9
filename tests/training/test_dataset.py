import numpy as np
import pytest

from edge.errors import InputError
from edge.optics.geometry import Geometry
from edge.tasks.folds import grouped_folds
from edge.training.dataset import read_dataset
from tests.rigs.device import save_photos

CLEAN = "file,d50,passing_3.15,group\nimages/000.png,1.5,40,a\nimages/001.png,2,35.5,b\n"


@pytest.fixture
def read(tmp_path):
    save_photos(tmp_path / "images", [np.full((20, 30), shade, np.uint8) for shade in (10, 20)])

    def read_text(text, encoding="utf-8", **options):
        (tmp_path / "labels.csv").write_bytes(text.encode(encoding))
        return read_dataset(tmp_path, **options)

    return read_text


def content(samples):
    return [(s.cells, s.group, s.read_frames()["main"].pixels[0, 0]) for s in samples]


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".5", ",5").replace(".15", ",15"),
        "Sieve results, line 2\n\n" + CLEAN.replace("\nimages", "\n,,,\nimages") + "\n\n",
        CLEAN.replace("file,d50", " File , D50").replace("/", "\\").replace(",a", ", a ,,"),
    ],
    ids=["clean", "windows", "tabs", "semicolons", "title", "typed"],
)
def test_a_table_reads_alike_however_it_was_saved(read, saved):
    assert content(read(saved)) == [
        ({"d50": "1.5", "passing_3.15": "40"}, "a", 10),
        ({"d50": "2", "passing_3.15": "35.5"}, "b", 20),
    ]


@pytest.mark.parametrize(
    ("saved", "expected"),
    [
        (CLEAN.replace("1.5", "1,5"), "line 2: has more cells than the header"),
        ("file;d50\na.png;1,5\nb.png;1.200\n", "line 3: '1.200' is ambiguous"),
        (CLEAN.replace("file", "photo"), "has no column 'file'"),
        (CLEAN.replace("group", "D50"), "'d50' stands twice"),
        ("file,label\n", "has no rows"),
        (CLEAN.replace(",a", ',"a'), "check its quotes"),
        (CLEAN.replace("001", "002"), r"line 3: .*002.png: No such file"),
        (CLEAN.replace("images/001.png", ""), "line 3: 'file' is empty"),
    ],
)
def test_a_table_that_cannot_be_trusted_says_why(read, saved, expected):
    with pytest.raises(InputError, match=expected):
        content(read(saved))


def test_a_label_that_was_guarded_against_spreadsheets_comes_back_unchanged(read):
    assert read("file,label\nimages/000.png,'=1+1\n")[0].cells == {"label": "=1+1"}


def test_another_encoding_is_named(read):
    with pytest.raises(InputError, match="CSV UTF-8"):
        read(CLEAN.replace(",a", ",größe"), "cp1252")


def test_bands_can_be_chosen(read):
    table = "file_red,file_nir,label\nimages/000.png,images/001.png,weed\n"
    assert read(table)[0].bands == ("red", "nir")
    frames = read(table, bands=["nir"])[0].read_frames()
    assert {band: frame.pixels[0, 0] for band, frame in frames.items()} == {"nir": 20}
    with pytest.raises(InputError, match=r"it has: red, nir\); add 'file_lwir'"):
        read(table, bands=["lwir"])


def test_one_band_is_never_taken_for_another(read):
    assert read("file\nimages/000.png\n", bands=["nir"])[0].bands == ("main",)
    with pytest.raises(InputError, match="no column for band 'nir'"):
        read("file_red\nimages/000.png\n", bands=["nir"])


def test_geometry_applies_to_photo_and_mask_alike(read):
    geometry = Geometry(((0, 0), (10, 0), (10, 15), (0, 15)))
    (sample,) = read("file,mask\nimages/000.png,images/001.png\n", geometry=geometry)
    assert sample.read_frames()["main"].pixels.shape == sample.read_mask().shape == (15, 10)


def test_sub_folders_are_labels(tmp_path):
    for label in ("31-40", "no_bin"):
        save_photos(tmp_path / label, [np.zeros((8, 8), np.uint8)])
    assert [sample.cells["label"] for sample in read_dataset(tmp_path)] == ["31-40", "no_bin"]
    save_photos(tmp_path, [np.zeros((8, 8), np.uint8)])
    with pytest.raises(InputError, match="has no label"):
        read_dataset(tmp_path)


def test_folds_keep_groups_whole(read):
    rows = "".join(f"x.png,{group}\n" for group in ["a", "b", "A", "", "c", "b", ""])
    folds = grouped_folds(read(f"file,group\n{rows}"))
    assert [np.flatnonzero(fold).tolist() for fold in folds] == [[0, 2], [1, 5], [3], [4], [6]]
