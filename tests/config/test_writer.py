from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from edge.config.writer import edited
from edge.errors import InputError

TYPED = """\
# The press shop
device: {id: 0042, site: on}   # as on the label
stations:
  left:   # copper
    every: 5min   # was 1min
    # Drawn in May
    region:
      - [1, 2]
      - [3, 4]
    title:

# Ask IT first
mqtt:
  url: mqtts://broker
"""


def changed(changes, text=TYPED):
    return edited(text.encode(), changes).decode()


@pytest.mark.parametrize(
    ("keys", "value", "old", "new"),
    [
        (("stations", "left", "every"), "10s", "every: 5min", "every: 10s"),
        (("stations", "left", "title"), "A: #1", "title:", "title: 'A: #1'"),
        (("stations", "left", "region"), [(5, 6)], "\n      - [1, 2]\n      - [3, 4]", " [[5, 6]]"),
        (("stations", "left", "model"), Path("a.perch"), "title:", "title:\n    model: a.perch"),
        (("stations", "right", "task"), "fill", "title:", "title:\n  right:\n    task: fill"),
        (("stations", "left", "every"), None, "    every: 5min   # was 1min\n", ""),
        (("device", "data_dir"), "a,b", "site: on}", "site: on, data_dir: 'a,b'}"),
        (("device", "id"), None, "id: 0042, ", ""),
        (("device", "site"), None, ", site: on", ""),
        (("mqtt",), None, "mqtt:\n  url: mqtts://broker\n", ""),
        (("arm", "port"), None, "", ""),
        (("mqtt", "url", "deeper"), None, "", ""),
    ],
)
def test_a_change_touches_nothing_else(keys, value, old, new):
    assert changed({keys: value}) == TYPED.replace(old, new)


def test_a_whole_section_keeps_the_comments_between_its_keys():
    left = {"every": "1h", "region": [[0, 0]], "task": "fill"}
    text = changed({("stations", "left"): left})
    assert all(comment in text for comment in ("# copper", "# was 1min", "# Drawn", "# Ask IT"))
    assert yaml.safe_load(text)["stations"] == {"left": left}


@pytest.mark.parametrize("text", ["", "# Empty", "stations:", "stations: {}", "{stations: {}}"])
def test_an_empty_place_is_filled(text):
    result = changed({("stations", "a", "task"): "fill"}, text)
    assert yaml.safe_load(result) == {"stations": {"a": {"task": "fill"}}}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_notepad_keeps_its_line_ends(encoding):
    saved = TYPED.replace("\n", "\r\n").encode(encoding)
    expected = TYPED.replace("5min", "1h").replace("\n", "\r\n")
    assert edited(saved, {("stations", "left", "every"): "1h"}).decode() == expected


def test_a_change_that_would_reach_another_station_is_refused():
    text = "stations:\n  a: &both {every: 1s}\n  b: *both\n"
    for station in "ab":
        with pytest.raises(InputError, match="alias"):
            changed({("stations", station, "every"): "2s"}, text)


@settings(derandomize=True, deadline=None)
@given(st.text(min_size=1))
def test_any_text_stays_text(title):
    text = changed({("stations", "left", "title"): title, ("device", "id"): title})
    content = yaml.load(text, yaml.BaseLoader)
    assert content["stations"]["left"]["title"] == content["device"]["id"] == title
    assert list(content) == ["device", "stations", "mqtt"]
