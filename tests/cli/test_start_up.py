"""What a command imports decides how soon it answers."""

import re

import pytest

from edge.cli.titles import read_titles
from tests.rigs.device import write_config
from tests.rigs.records import open_store, reading

LIBRARIES = {"numpy", "cv2", "PIL", "cryptography", "sqlalchemy", "fastapi", "rich", "paho"}


@pytest.mark.parametrize(
    ("line", "barred"),
    [
        ("--help", {"pydantic", "yaml"}),
        ("fleet --help", {"pydantic", "yaml"}),
        ("status", set()),
        ("tell trigger", set()),
        ("records", set()),
        ("records --csv", set()),
    ],
)
def test_a_light_command_loads_no_heavy_library(perch, tmp_path, monkeypatch, line, barred):
    write_config(tmp_path, {"bin": "task: fill"})
    with open_store(tmp_path / "data") as store:
        store.commit([reading()])
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    result = perch(*line.split(), cwd=tmp_path)
    assert result.stdout or "no daemon runs here" in result.stderr
    loaded = set(re.findall(r"^import time:.*\| +(\w+)", result.stderr, re.MULTILINE))
    assert "click" in loaded
    assert not loaded & (LIBRARIES | barred)


def test_titles_come_from_the_last_good_copy_while_the_file_is_broken(tmp_path):
    config = write_config(tmp_path, {"bin": "title: 007", "belt": "task: size"})
    assert read_titles(config) == {"bin": "007", "belt": None}
    config.rename(tmp_path / "device.yaml.last-good")
    for broken in ("stations: [", "stations: {bin: fill}"):
        config.write_text(broken)
        assert read_titles(config) == {"bin": "007", "belt": None}
