import subprocess
import sys

import pytest

from edge.errors import InputError
from edge.settings import read_settings
from tests.rigs.device import write_config


def config(folder, more):
    return write_config(folder, {"belt": "task: size, mm_per_px: 1, every: 1h"}, f"{more}\n")


@pytest.mark.parametrize(
    ("keys", "address"),
    [("", "127.0.0.1:5020"), ("listen: 502", "127.0.0.1:502"), ("listen: '[::1]:9'", "[::1]:9")],
)
def test_a_listener_binds_loopback_unless_told_otherwise(tmp_path, keys, address):
    settings = read_settings(config(tmp_path, f"modbus: {{{keys}}}\nopcua: {{}}\nmetrics: {{}}"))
    assert str(settings.modbus.listen) == address
    assert settings.opcua.listen.host == settings.metrics.listen.host == "127.0.0.1"


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ("modbus: {listen: 127.0.0.1}", "needs an IP address and a port"),
        ("metrics: {listen: 70000}", "needs an IP address and a port"),
        ("modbus: {entries: {bolt: [a.b]}}", "nearest is 'belt'"),
        ("modbus: {entries: {belt: [passing.8]}}", "nearest is 'passing_pct'"),
        ("opcua: {allow_plaintext: true, trusted_clients: [a.der]}", "remove one"),
        ("context: {topics: {order: 'mes/#'}}", r"without \+ or #"),
        ("context: {topics: {order: mes}}", "needs a broker"),
    ],
)
def test_a_mistake_is_explained(tmp_path, section, message):
    with pytest.raises(InputError, match=message):
        read_settings(config(tmp_path, section))


def test_the_settings_import_no_server():
    script = "import sys, edge.plant.settings; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"asyncua", "prometheus_client", "edge.plant.serving"} & {*modules}
