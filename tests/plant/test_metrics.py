from contextlib import ExitStack, closing
from dataclasses import replace
from http.client import HTTPConnection
from urllib.request import urlopen

import pytest

from edge.appliance import start_appliance
from edge.errors import InputError
from edge.plant.settings import MetricsSettings
from tests.rigs.broker import Broker, wait_until
from tests.rigs.device import pebbles, save_photos, write_config
from tests.rigs.plant import device_on, fail_disk, run_tool, running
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


def test_a_store_in_memory_is_shown(store, fetch):
    assert "perch_store_durable 1.0" in fetch()[1]
    fail_disk(store)
    store.commit([reading()])
    lines = fetch()[1].splitlines()
    assert {"perch_store_durable 0.0", 'perch_reading_good{station="bin"} 1.0'} <= {*lines}
    assert not any("perch_link_connected" in line for line in lines)


def test_the_daemon_shows_its_link_its_disk_and_settings_that_it_refused(tmp_path, port):
    def shows(*lines):
        with urlopen(f"http://127.0.0.1:{port}/metrics") as response:
            return {*lines} <= {*response.read().decode().splitlines()}

    save_photos(tmp_path / "frames", [pebbles()])
    with ExitStack() as daemon:
        with Broker(tmp_path / "broker") as broker:
            more = f"metrics: {{listen: {port}}}\nmqtt: {{url: '{broker.url}'}}\n"
            more += "storage: {keep_free: 900000GB}\n"
            config = write_config(tmp_path, {"bin": "task: fill, every: 1h"}, more)
            appliance = start_appliance(config)
            daemon.callback(appliance.stop)
            wait_until(lambda: shows("perch_link_connected 1.0", "perch_disk_short 1.0"))
        wait_until(lambda: shows("perch_link_connected 0.0", "perch_settings_problem 0.0"))
        config.write_text("stations: [")
        with pytest.raises(InputError):
            appliance.reload()
        assert shows("perch_settings_problem 1.0")


def test_nothing_else_is_served(fetch):
    assert (fetch("POST")[0], fetch(path="/")[0], fetch(path="/metrics?a")[0]) == (405, 404, 200)
