import csv
import io
import re
import unicodedata

import numpy as np
import pytest

from edge.errors import InputError
from edge.formats.model_zip import zipped
from edge.optics.geometry import Geometry
from edge.tasks.fill import TASK
from edge.tasks.fill.levels import Span
from edge.tasks.protocol import Measurement
from edge.training.dataset import read_dataset
from edge.training.inputs import input_samples
from tests.rigs.device import save_photos
from tests.rigs.parsers import LABEL_READERS
from tests.rigs.samples import TABLES

WORKBOOK = zipped({"xl/workbook.xml": b"<workbook/>"})


@pytest.fixture
def folder(tmp_path):
    save_photos(tmp_path / "images", [np.full((8, 8), shade, np.uint8) for shade in range(4)])
    return tmp_path


@pytest.fixture
def read(folder):
    def read_as(task, saved, name="labels.csv"):
        (folder / name).write_bytes(saved if isinstance(saved, bytes) else saved.encode())
        samples = read_dataset(folder)
        labels = [x.lower() if isinstance(x, str) else x for x in LABEL_READERS[task](samples)]
        return labels, [(shade(sample), sample.group) for sample in samples]

    return read_as


def shade(sample):
    return sample.read_frames()["main"].pixels[0, 0]


def cellwise(change, **dialect):
    def save(text):
        rows = (map(change, row) for row in csv.reader(io.StringIO(text)))
        csv.writer(saved := io.StringIO(), **dialect).writerows(rows)
        return saved.getvalue()

    return save


def commas(cell):
    return re.sub(r"(?<=\d)\.(?=\d)", ",", cell)


german = cellwise(commas, delimiter=";")

WAYS = {
    "semicolons and decimal commas": german,
    "tabs and decimal commas": cellwise(commas, delimiter="\t"),
    "quoted decimal commas": cellwise(commas),
    "sep": lambda text: f"sep=;\r\n{german(text)}",
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "unicode text": lambda text: cellwise(str, delimiter="\t")(text).encode("utf-16"),
    "big-endian": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "title": lambda text: f"File list, line 2\n,,\n{text}",
    "empty rows": lambda text: text.replace("\n", "\n,,\n\n \n"),
    "empty columns": lambda text: re.sub("(.+)\n", r",\1,,,\n", text),
    "header again": lambda text: f"{text}\ufeff{text.splitlines()[0]}\n",
    "capitals": str.upper,
    "backslashes": lambda text: text.replace("images/", ".\\images\\"),
    "all quoted": cellwise(str, quoting=csv.QUOTE_ALL),
    "spaces before quotes": lambda text: re.sub(r",([^,\n]+)", r', "\1"', text),
    "no-break spaces": cellwise(lambda cell: f" {cell} ".replace(" ", "\xa0")),
    "typographic quotes": cellwise(lambda cell: cell and f"“{cell}”"),
    "en dashes": lambda text: text.replace("-", "\N{EN DASH}"),
    "em dashes": lambda text: text.replace("-", "\N{EM DASH}"),
    "accents apart": lambda text: unicodedata.normalize("NFD", text),
    "percent": lambda text: re.sub(r",(45|45\.5|55|60\.5),", ",\\1\u202f%,", text),
    "units": lambda text: text.replace("d80", "D80 (mm)").replace("g_8", "g 8 mm [%]"),
    "marked as text": lambda text: text.replace("31-40", "'31-40").replace("45,", '="45",'),
}


@pytest.mark.parametrize("way", WAYS)
def test_a_table_reads_alike_however_it_was_saved(read, way):
    for task, clean in TABLES.items():
        assert read(task, WAYS[way](clean)) == read(task, clean)


@pytest.mark.parametrize("way", WAYS)
def test_so_does_a_list_of_photos_to_measure(folder, way):
    saved = WAYS[way]("file\nimages/002.png\nimages/001.png\n")
    (folder / "LIST.CSV").write_bytes(saved if isinstance(saved, bytes) else saved.encode())
    samples = input_samples(str(folder / "LIST.CSV"), Geometry(), ("main",))
    assert list(map(shade, samples)) == [2, 1]


@pytest.mark.parametrize("name", ["labels.csv", "Labels.CSV", "labels.csv.csv", "labels.csv.txt"])
def test_the_table_is_found_by_the_names_that_windows_gives_it(read, name):
    labels, _ = read("fill", TABLES["fill"].encode("cp1252"), name)
    assert labels == [Span(45.5, 45.5), Span(31, 40), None, Span(45, 45)]


DATES = ["10-Jan", "Nov-20", "01. Okt", "01-oct", "10-janv.", "01/out", "01.paź", "01.X", "1.10."]
DATES += ["1/10", "01.10", "01.10.2027", "2027-01-10 00:00:00", "1月10日", "01월 10일", "46397"]


@pytest.mark.parametrize(
    ("task", "old", "new", "expected"),
    [
        *[("fill", "31-40", date, "line 3: .*makes a date of a range") for date in DATES],
        ("fill", "45.5", "0.45", "line 2: .*fractions.* write 45, or 0.45%"),
        ("fill", "45.5", "45,5", "line 2: has more cells"),
        ("fill", "45.5", '"45.5', "line 2: .*check its quotes"),
        ("fill", "images/001", r"C:\photos\001", "line 3: .*on a Windows PC"),
        ("size", "12.5,", "01. Mai,", "line 2: d80 .*makes a date of 1.5"),
        ("size", "12.5,", '"1,200",', "line 2: d80: '1,200' is ambiguous"),
        ("size", "20,60.5", "0.2,0.605", "line 2: .*give percent"),
        ("size", "passing_3.15", "passing_8.0", "line 2: .*the same column"),
    ],
)
def test_what_is_ambiguous_gets_its_line_and_cause(read, task, old, new, expected):
    with pytest.raises(InputError, match=rf"labels\.csv, {expected}"):
        read(task, TABLES[task].replace(old, new, 1))


@pytest.mark.parametrize(
    ("saved", "expected"),
    [
        ("file,d50,,\nimages/000.png,45,5,\n", "line 2: has more cells"),
        ("file\td50\nimages/000.png\t1,200\n", "line 2: '1,200' is ambiguous"),
        (TABLES["defect"].encode("cp1252"), "line 4: not UTF-8 text; save the sheet as"),
        (WORKBOOK, "is a workbook"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "is a workbook"),
    ],
    ids=["halved", "thousands", "windows-1252", "xlsx", "xls"],
)
def test_a_table_that_cannot_be_trusted_says_why(read, saved, expected):
    with pytest.raises(InputError, match=expected):
        read("size", saved)


def test_a_level_under_one_percent_is_taken_where_it_is_clear(read):
    assert read("fill", TABLES["fill"].replace("31-40", "0.4"))[0][1] == Span(0.4, 0.4)
    assert read("fill", TABLES["fill"].replace("45.5", "0.4%"))[0][0] == Span(0.4, 0.4)


def test_fractions_are_not_scored_as_percentages(folder):
    (folder / "labels.csv").write_text("file,label\nimages/000.png,0.45\n")
    with pytest.raises(InputError, match="look like fractions"):
        TASK.score(read_dataset(folder), [Measurement("ok", {"level_pct": 45})])


def test_beside_a_workbook_the_name_of_a_folder_is_no_label(read, folder):
    with pytest.raises(InputError, match=r"Labels\.xlsx: is a workbook"):
        read("sort", WORKBOOK, "Labels.xlsx")
    (sample,) = input_samples(str(folder / "Labels.xlsx"), Geometry(), ("main",))
    with pytest.raises(InputError, match="is a workbook"):
        sample.read_frames()
    assert read("sort", TABLES["sort"])[0][0] == "no_part"


def test_names_that_differ_only_in_case_are_not_guessed_between(read, folder):
    (folder / "images/000.PNG").write_bytes((folder / "images/003.png").read_bytes())
    assert read("sort", "file,label\nIMAGES/000.PNG,a\n")[1] == [(3, None)]
    with pytest.raises(InputError, match=r"line 2: .*fits 000\.PNG and 000\.png"):
        read("sort", "file,label\nimages/000.Png,a\n")
    with pytest.raises(InputError, match=r"holds Labels\.csv and labels\.csv"):
        read("sort", TABLES["sort"], "Labels.csv")
