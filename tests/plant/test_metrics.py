from contextlib import closing
from dataclasses import replace
from http.client import HTTPConnection

import pytest

from edge.plant.settings import MetricsSettings
from tests.rigs.plant import device_on, run_tool, running
from tests.rigs.records import reading


@pytest.fixture
def fetch(store, tmp_path, port):
    def fetch(method="GET", path="/metrics"):
        with closing(HTTPConnection("127.0.0.1", port)) as connection:
            connection.request(method, path)
            response = connection.getresponse()
            return response.status, response.read().decode()

    device = device_on(store, tmp_path, bin={"task": "fill"}, belt={"task": "size"})
    with running(MetricsSettings(listen=port), device):
        yield fetch


def test_promtool_accepts_every_kind_of_value(store, fetch):
    sizes = replace(reading("belt", values={"passing_pct": {"11.2": 30}}), task="size")
    store.commit([replace(reading(), context={"order": 'a "b" \\ ü'}), sizes])
    _, text = fetch()
    checked = run_tool("promtool", "check", "metrics", text=text)
    assert (checked.returncode, checked.stderr) == (0, "")
    assert {
        'perch_value{name="level_pct",station="bin",unit="%"} 42.0',
        'perch_value{key="11.2",name="passing_pct",station="belt",unit="%"} 30.0',
        'perch_text{name="level_class",station="bin",text="41-50"} 1.0',
        'perch_alarm{name="nearly_full",station="bin"} 0.0',
        'perch_reading_good{station="bin"} 1.0',
        r'perch_context_info{name="order",station="bin",text="a \"b\" \\ ü"} 1.0',
        "perch_records_unsent 2.0",
    } <= set(text.splitlines())


def test_a_reading_that_is_not_good_has_no_values(store, fetch):
    store.commit([reading(status="uncertain")])
    _, text = fetch()
    assert 'perch_reading_status{station="bin",status="uncertain"} 1.0' in text
    assert not any(word in text for word in ("perch_value", "perch_text", "nearly_full"))


def test_nothing_else_is_served(fetch):
    assert (fetch("POST")[0], fetch(path="/")[0], fetch(path="/metrics?a")[0]) == (405, 404, 200)
