import json

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from edge.cli import main
from tests.rigs.device import pebbles, save_photos, write_config


def lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_photos_as_people_have_them_measure_alike(perch, tmp_path):
    grey = pebbles()
    forms = {
        "grey.png": grey,
        "colour é.PNG": cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR),
        "alpha.png": cv2.cvtColor(grey, cv2.COLOR_GRAY2BGRA),
        "deep.tif": grey.astype(np.uint16) * 257,
    }
    for name, pixels in forms.items():
        cv2.imwrite(str(tmp_path / name), pixels)
    results = lines(perch("measure", "size", *forms, "--mm-per-px", 0.5, "--json", cwd=tmp_path))
    assert [result["file"] for result in results] == list(forms)
    assert {result["status"] for result in results} == {"ok"}
    assert len({result["values"]["d50_mm"] for result in results}) == 1


def test_bad_inputs_get_a_line_each_and_the_rest_are_measured(perch, tmp_path):
    save_photos(tmp_path / "good", [pebbles()])
    (tmp_path / "empty").mkdir()
    (tmp_path / "cut.png").write_bytes((tmp_path / "good/000.png").read_bytes()[:900])
    (tmp_path / "list.csv").write_text("file\ngood/000.png\n")
    inputs = ["cut.png", "./good", "empty", "absent.jpg", "list.csv"]
    result = perch("measure", "size", *inputs, "--mm-per-px", 1, "--json", cwd=tmp_path)
    assert [(line["file"], line["status"], line["reason"]) for line in lines(result)] == [
        ("cut.png", "invalid", "unreadable"),
        ("./good/000.png", "ok", None),
        ("empty", "invalid", "unreadable"),
        ("absent.jpg", "invalid", "unreadable"),
        ("good/000.png", "ok", None),
    ]
    assert result.returncode == 2
    named = sorted(line.split(":")[0] for line in result.stderr.splitlines())
    assert named == ["absent.jpg", "cut.png", "empty"]


def test_a_station_lends_its_region_and_scale(perch, tmp_path):
    save_photos(tmp_path, [np.hstack([pebbles(radius=10), pebbles(radius=20)]), pebbles(radius=10)])
    left = "region: [[0, 0], [320, 0], [320, 240], [0, 240]]"
    config = write_config(tmp_path, {"belt": f"task: size, every: 1s, mm_per_px: 2, {left}"})
    flags = ["--config", config, "--station", "belt", "--basis", "count", "--json"]
    (line,) = lines(perch("measure", "size", tmp_path / "000.png", *flags))
    assert line["values"]["basis"] == "count"
    (cropped,) = lines(perch("measure", "size", tmp_path / "001.png", "--mm-per-px", 2, *flags[4:]))
    assert line["values"] == cropped["values"]


def test_a_sieve_model_is_evaluated_without_a_scale(perch, size_model, sieved_photos):
    (report,) = lines(perch("evaluate", size_model, sieved_photos, "--json"))
    assert (report["task"], report["n"], report["refused"]) == ("size", 6, 0)
    assert report["metrics"]["d50_error_pct"] < 10


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("measure size 000.png", "give --mm-per-px"),
        ("measure size 000.png --mm-per-px -1", "above 0"),
        ("measure size 000.png --mm-per-px 1 --method watershd", "the nearest is 'watershed'"),
        ("measure size 000.png --station belt", "go together"),
        ("measure size --mm-per-px 1 --csv 000.png .", "ends in .csv"),
        ("support --out absent/support.zip", "there is no folder absent"),
        ("measure fill 000.png", "perch train fill"),
        ("measure 000.png 000.png", "000.png"),
        ("train fil . --out m.perch", "the nearest is 'fill'"),
        ("train fill . --out labels.csv", "ends in .perch"),
        ("train fill . --out m.perch --basis area", "does not apply to fill"),
        ("train fill absent --out m.perch", "absent: is no folder"),
        ("check --config absent.yaml", "absent.yaml: No such file"),
    ],
)
def test_wrong_input_is_one_line_and_status_2(perch, tmp_path, arguments, expected):
    result = perch(*arguments.split(), cwd=save_photos(tmp_path, [pebbles()]))
    assert (result.returncode, result.stdout) == (2, "")
    (line,) = result.stderr.splitlines()
    assert expected in line


def test_a_mistyped_command_gets_the_nearest(perch):
    assert "Did you mean 'push'?" in perch("fleet", "pusj").stderr


@pytest.mark.parametrize("command", main.list_commands(None))
def test_every_command_has_help(command):
    result = CliRunner().invoke(main, [command, "--help"], prog_name="perch")
    assert f"Usage: perch {command}" in result.stdout
