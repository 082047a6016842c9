"""A server or the link that cannot start costs no reading, once its settings have run."""

import socket

import pytest

from edge.appliance import start_appliance
from edge.errors import PerchError
from edge.formats.certificates import own_server_certificate
from tests.rigs.broker import free_port, wait_until
from tests.rigs.console import appliance
from tests.rigs.device import pebbles, save_photos, write_config
from tests.rigs.plant import read_floats


@pytest.fixture
def config(tmp_path):
    save_photos(tmp_path / "frames", [pebbles()])
    return write_config(
        tmp_path, {"belt": "task: size, method: watershed, mm_per_px: 1, every: 1h"}
    )


def test_a_port_that_is_taken_costs_only_its_server_once_the_settings_have_run(config):
    port = free_port()
    config.write_text(f"{config.read_text()}modbus: {{listen: {port}}}\n")
    with socket.create_server(("127.0.0.1", port)), pytest.raises(PerchError, match="in use"):
        start_appliance(config)
    with appliance(config):
        pass
    with socket.create_server(("127.0.0.1", port)) as rival, appliance(config) as device:
        device.change_settings({("stations", "belt", "every"): "2h"})
        wait_until(lambda: device.station("belt").health()["status"] == "ok", 120)
        assert "already in use" in device.health()["service_problems"]["modbus"]
        rival.close()
        wait_until(lambda: device.tend() or "service_problems" not in device.health())
        assert read_floats(port, 2, 1) == {2: 1}


def test_a_new_server_that_cannot_listen_runs_the_last_good_settings(config):
    with appliance(config):
        port = free_port()
    config.write_text(f"{config.read_text()}modbus: {{listen: {port}}}\n")
    with socket.create_server(("127.0.0.1", port)), appliance(config) as device:
        assert "already in use" in device.health()["settings_problem"]


def test_files_that_are_lost_or_damaged_cost_only_the_part_that_needs_them(config):
    folder = config.parent
    own_server_certificate(folder / "ca.crt", folder / "ca.key", "broker")
    mqtt = f"mqtt: {{url: 'mqtts://127.0.0.1:{free_port()}', ca_file: ca.crt}}"
    config.write_text(f"{config.read_text()}{mqtt}\nmodbus: {{listen: {free_port()}}}\n")
    with appliance(config):
        pass
    (folder / "ca.crt").unlink()
    (folder / "data/registers.json").write_text("{")
    with appliance(config) as device:
        wait_until(lambda: device.station("belt").health()["status"] == "ok", 120)
        assert "mqtt.ca_file" in wait_until(lambda: device.health()["link"]["problem"])
        assert "registers.json: damaged" in device.health()["service_problems"]["modbus"]


def test_an_edit_elsewhere_is_not_blamed_for_a_port_that_is_taken(config):
    port = free_port()
    config.write_text(f"{config.read_text()}modbus: {{listen: {port}}}\n")
    with appliance(config):
        config.write_text(config.read_text().replace("1h", "2h"))
    with socket.create_server(("127.0.0.1", port)), appliance(config) as device:
        assert device.station("belt").settings.every == 7200
        assert device.health()["settings_problem"] is None
        assert "already in use" in device.health()["service_problems"]["modbus"]
