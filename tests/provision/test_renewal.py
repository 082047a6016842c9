import http.client
from contextlib import closing, contextmanager
from dataclasses import replace

import pytest

from edge import clock
from edge.formats.enrolment import Login
from edge.mqtt.tls import client_context
from edge.provision.identity import Identity
from edge.provision.plan import Plan
from edge.provision.renewal import Renewal
from edge.provision.unit import Unit
from edge.settings import read_settings
from tests.rigs.broker import Subscriber, wait_until
from tests.rigs.device import running_daemon
from tests.rigs.enrolled import EnrolledFleet, speaking

REAL_NOW = clock.now


@pytest.fixture
def fleet(tmp_path):
    with EnrolledFleet(tmp_path) as fleet:
        yield fleet


@pytest.fixture
def lapsed(fleet, monkeypatch):
    """A unit whose certificate ran out yesterday."""
    with monkeypatch.context() as past:
        past.setattr(
            "edge.fleet.identity.authority._now_s", lambda: REAL_NOW().unix_s - 366 * 86400
        )
        return fleet.enrol("press-3")


@contextmanager
def renewing(config):
    renewal = Renewal(config.parent / "data", "press-3")
    renewal.start()
    try:
        yield lambda: renewal.health().get("certificate", {})
    finally:
        renewal.stop()


def test_a_certificate_that_ran_out_offline_renews_when_the_fleet_is_back(fleet, lapsed):
    settings = read_settings(lapsed).mqtt
    key = settings.key_file.read_bytes()
    with pytest.raises(ConnectionError), speaking(settings):
        pass
    with renewing(lapsed) as health:
        assert "cannot reach the fleet" in wait_until(lambda: health().get("problem"))
        with fleet.desk():
            wait_until(lambda: health()["problem"] is None)
    # The old enrolment is still on the stick, and must not come back.
    Unit(lapsed).provision(Login("plant-a", "press-3"), Plan(carry=lapsed.parent))
    with speaking(settings) as unit:
        assert unit.say("perch/plant-a/press-3/status") is None
    assert settings.key_file.read_bytes() == key


def test_the_daemon_renews_and_comes_online(fleet, lapsed):
    with fleet.desk(), Subscriber(fleet.broker) as listener, running_daemon(lapsed):
        status = listener.wait_for("status")[0]
    assert status["certificate"]["expires"] > status["time"]


def test_a_revoked_unit_does_not_renew(fleet, lapsed):
    fleet.authority.revoke("press-3")
    before = read_settings(lapsed).mqtt.cert_file.read_bytes()
    with fleet.desk(), renewing(lapsed) as health:
        assert "revoked" in wait_until(lambda: health().get("problem"))
    assert read_settings(lapsed).mqtt.cert_file.read_bytes() == before


@pytest.mark.parametrize("synced", [True, False])
def test_it_goes_on_renewing(fleet, monkeypatch, synced):
    monkeypatch.setattr(clock, "now", lambda: replace(REAL_NOW(), synced=synced))
    fleet.home.settings = fleet.home.settings.model_copy(update={"certificate_life": 1})
    config, seen = fleet.enrol("press-3"), set()
    identity = Identity(config.parent / "data", "press-3")
    with fleet.desk(), renewing(config):
        wait_until(lambda: seen.add(identity.certificate_file.read_bytes()) or len(seen) == 4)


@pytest.mark.parametrize(
    "body", ["", "[]", '{"request": 1}', '{"request": "a"}', "x" * 30_000], ids=len
)
def test_the_desk_refuses_what_is_no_request(fleet, body):
    context, port = (
        client_context(fleet.home.authority_certificate),
        fleet.home.settings.enrolment_port,
    )
    with (
        fleet.desk(),
        closing(http.client.HTTPSConnection("127.0.0.1", port, context=context)) as desk,
    ):
        desk.request("POST", "/enrol", body)
        with desk.getresponse() as response:
            assert (response.status, b"request" in response.read()) == (403, True)
