from pathlib import Path

import pytest

from edge.errors import InputError
from edge.settings import read_settings

VALID = """\
device: {id: press-3, site: plant-a, data_dir: data}
cameras:
  hall: {driver: folder, path: frames, loop: true}
stations:
  belt:
    task: size
    camera: hall
    every: 10s
    mm_per_px: 0.6
"""


@pytest.fixture
def read(tmp_path):
    def read_text(text, encoding="utf-8"):
        (tmp_path / "device.yaml").write_bytes(text.encode(encoding))
        return read_settings(tmp_path / "device.yaml")

    return read_text


@pytest.mark.parametrize("typed", ["02142", "on", "no", "1e3", "0x10", "2027-01-02"])
def test_names_stay_what_was_typed(read, typed):
    settings = read(VALID.replace("press-3", typed).replace("belt", typed))
    assert settings.device.id == typed
    assert list(settings.stations) == [typed]


@pytest.mark.parametrize("typed", ["12:30", "off", "Kupfer, größer", "=1+1<b>"])
def test_a_title_stays_what_was_typed(read, typed):
    assert read(f"{VALID}    title: {typed}\n").stations["belt"].title == typed


@pytest.mark.parametrize(
    ("typed", "seconds"), [("200ms", 0.2), ("1.5 s", 1.5), ("5min", 300), ("1h", 3600)]
)
def test_durations(read, typed, seconds):
    assert read(VALID.replace("10s", typed)).stations["belt"].every == pytest.approx(seconds)


def test_paths_are_relative_to_the_file(read, tmp_path):
    settings = read(VALID)
    assert settings.device.data_dir == tmp_path / "data"
    assert settings.cameras["hall"].path == tmp_path / "frames"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_notepad_reads_like_a_clean_one(read, encoding):
    assert read(VALID.replace("\n", "\r\n"), encoding) == read(VALID)


def test_a_section_with_everything_commented_out_counts_as_absent(read):
    assert read(f"{VALID}mqtt:\n  # url: mqtt://localhost\n").mqtt is None


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (
            "every:",
            "evry:",
            "line 8: stations.belt.evry: unknown key 'evry'; the nearest is 'every'",
        ),
        ("loop:", "lop:", "line 3: cameras.hall.lop: unknown key 'lop'; the nearest is 'loop'"),
        (
            "stations:",
            "station:",
            "line 4: station: unknown key 'station'; the nearest is 'stations'",
        ),
        (
            "mm_per_px: 0.6",
            "every: 1s",
            "line 9: stations.belt.every: repeats the key 'every' of line 8",
        ),
        (
            "task: size",
            "task: sise",
            "line 6: stations.belt.task: unknown task 'sise'; the nearest is 'size'",
        ),
        (
            "task: size",
            "tsak: size",
            "line 6: stations.belt.tsak: unknown key 'tsak'; the nearest is 'task'",
        ),
        ("camera: hall", "camera: hal", "line 7: stations.belt.camera: unknown camera 'hal'"),
        ("10s", "10", "line 8: stations.belt.every: '10' needs a number and a unit"),
        ("10s", "0s", "line 8: stations.belt.every: should be greater"),
        ("0.6", "0.6x", "line 9: stations.belt.mm_per_px: '0.6x' is not a number"),
        ("0.6", "nan", "line 9: stations.belt.mm_per_px: should be a finite number"),
        ("    every: 10s\n", "", "line 5: stations.belt.every: is missing"),
        ("belt:", "a/b:", "line 5: stations.a/b: 'a/b' is not a name"),
        ("belt:", "device:", "line 5: stations.device: this name is kept"),
        ("press-3", "'a+b'", "line 1: device.id: 'a+b' is not a name"),
        ("mm_per_px: 0.6", "method: magic", "line 9: stations.belt.method: unknown method 'magic'"),
        (
            "mm_per_px: 0.6",
            "region: [[0, 0], [50, 50], [50, 0], [0, 50]]",
            "line 9: stations.belt.region: the outline crosses",
        ),
        (
            "mm_per_px: 0.6",
            "region: [[0, 0], [50, 50]]",
            "line 9: stations.belt.region: needs four corners",
        ),
        ("    task", "\ttask", "line 6: found character '\\t'"),
    ],
)
def test_a_mistake_names_its_line_and_cause(read, old, new, expected):
    with pytest.raises(InputError) as error:
        read(VALID.replace(old, new))
    assert f"device.yaml, {expected}" in str(error.value)


@pytest.mark.parametrize("typed", [" @hunter2", " *hunter2", " !hunter2 ", " &hunter2 ", "hunter2"])
def test_a_mistyped_password_is_neither_dropped_nor_quoted(read, typed):
    with pytest.raises(InputError, match="line 10") as error:
        read(f"{VALID}mqtt: {{url: 'mqtt://localhost', username: me, password:{typed}}}\n")
    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "is empty"),
        ("just words", "key: value"),
        ("#" * 300_000, "over the limit"),
        ("a: " + "[" * 5000, "nested too deeply"),
        ("a: &a [*a]", "too many values"),
        ("a: \0", "not plain text"),
    ],
    ids=["empty", "words", "large", "deep", "loop", "binary"],
)
def test_a_file_that_is_no_settings_is_refused(read, text, expected):
    with pytest.raises(InputError, match=expected):
        read(text)


def test_the_example_passes_the_check(perch):
    result = perch("check", "--config", Path(__file__).parents[1] / "device.yaml")
    assert result.returncode == 0, result.stderr
