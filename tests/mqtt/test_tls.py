"""A wrong clock, by libfaketime: OpenSSL itself must believe it."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace
from datetime import datetime, timedelta, timezone

import pytest

from edge import clock
from edge.formats.enrolment import Login
from edge.mqtt.settings import MqttSettings
from tests.conftest import PERCH
from tests.rigs.broker import Broker, Subscriber, free_port
from tests.rigs.certificates import Certificates
from tests.rigs.device import pebbles, save_photos, write_config
from tests.rigs.enrolled import EnrolledFleet, speaking

HANDSHAKES = """
import socket, ssl, sys
from edge.mqtt.tls import client_context

port, ca, other_ca, old_port, old_ca = sys.argv[1:]
for context, name, port in (
    (ssl.create_default_context(cafile=ca), "127.0.0.1", port),
    (client_context(ca), "127.0.0.1", port),
    (client_context(ca), "localhost", port),
    (client_context(other_ca), "127.0.0.1", port),
    (client_context(old_ca), "127.0.0.1", old_port),
):
    try:
        context.wrap_socket(socket.create_connection(("127.0.0.1", port)), server_hostname=name)
        print("connected")
    except ssl.SSLError as error:
        print(error)
"""


def in_1970(*command):
    assert shutil.which("faketime"), "the tests need libfaketime: apt-get install faketime"
    result = subprocess.run(
        ["faketime", "-f", "@1970-01-01 00:00:10", *map(str, command)],
        env=os.environ | {"TZ": "UTC", "FAKETIME_DONT_FAKE_MONOTONIC": "1"},
        capture_output=True,
        text=True,
        check=False,
        timeout=120,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


def dated(folder, *days):
    now = datetime.now(timezone.utc)
    return Certificates(folder, tuple(now + timedelta(days=count) for count in days))


def test_in_1970_a_clouds_chain_name_and_expiry_are_still_verified(tmp_path):
    cloud, other = Certificates(tmp_path / "cloud"), Certificates(tmp_path / "other")
    old = Certificates(
        tmp_path / "old", [datetime(y, 1, 1, tzinfo=timezone.utc) for y in (2020, 2021)]
    )
    with Broker(tmp_path / "a", tls=cloud) as broker, Broker(tmp_path / "b", tls=old) as stale:
        given = [broker.port, cloud.ca, other.ca, stale.port, old.ca]
        plain, ours, name, chain, expiry = in_1970(
            sys.executable, "-c", HANDSHAKES, *given
        ).splitlines()
    assert "not yet valid" in plain
    assert ours == "connected"
    assert "mismatch" in name
    assert "verify failed" in chain
    assert "has expired" in expiry


@pytest.mark.parametrize("authority", ["ours", "a cloud's"])
def test_a_unit_in_1970_is_provisioned_and_delivers(tmp_path, authority):
    save_photos(tmp_path / "frames", [pebbles()])
    config = write_config(tmp_path, {"bin": "task: fill, every: 1s"})
    provision = [PERCH, "provision", "--config", config, "--listen", f"127.0.0.1:{free_port()}"]
    if authority == "ours":
        fleet = EnrolledFleet(tmp_path / "fleet")
        broker, (token,) = fleet.broker, fleet.authority.tokens([Login("plant-a", "press-3")], 600)
        with fleet.desk():
            in_1970(*provision, "--token", token)
    else:
        cloud = Certificates(tmp_path / "cloud")
        broker, batch = Broker(tmp_path / "broker", tls=cloud), tmp_path / "batch.yaml"
        batch.write_text(f"carry: .\nmqtt: {{url: '{broker.url}', ca_file: cloud/ca.crt}}")
        in_1970(*provision, "--from", batch)
        cloud.answer(tmp_path / "press-3.request")
        in_1970(*provision, "--from", batch)
    with broker, Subscriber(broker) as listener:
        in_1970(PERCH, "run", "--config", config, "--cycles", 1)
        assert listener.wait_for("records")[0]["time"].startswith("1970-01-01")


@pytest.mark.parametrize(
    ("synced", "days", "problem"),
    [(True, (5, 9), "not yet valid"), (True, (-9, -5), "expired"), (False, (-9, -5), "expired")],
)
def test_dates_count_as_far_as_the_clock_can_tell(tmp_path, monkeypatch, synced, days, problem):
    moment = replace(clock.now(), synced=synced)
    monkeypatch.setattr(clock, "now", lambda: moment)
    files = dated(tmp_path, *days)
    with Broker(tmp_path / "broker", tls=files) as broker:
        settings = MqttSettings(url=broker.url, ca_file=files.ca)
        with pytest.raises(OSError, match=problem) as caught, speaking(settings):
            pass
    assert problem in caught.value.verify_message
