"""The profile for AWS IoT, against a local gate that imposes its limits and the policies."""

import json
from types import SimpleNamespace

import pytest
import yaml

from edge.errors import InputError
from edge.fleet.home import Home
from edge.fleet.identity.aws import Profile
from edge.formats.enrolment import Login
from edge.provision.plan import Plan
from edge.provision.unit import Unit
from edge.settings import read_settings
from edge.store.settings import StorageSettings
from edge.store.store import Store
from edge.uplink.uplink import Uplink
from tests.rigs.broker import DEADLINE_S, Broker, Subscriber, wait_until
from tests.rigs.certificates import Certificates
from tests.rigs.cloud import CloudGate
from tests.rigs.enrolled import EnrolledFleet, speaking
from tests.rigs.records import reading

ENDPOINT, ACCOUNT = "abc123-ats.iot.eu-central-1.amazonaws.com", "123456789012"
ARN = f"arn:aws:iot:eu-central-1:{ACCOUNT}"
OWN = "perch/plant-a/press-3"


@pytest.fixture(scope="module")
def cloud(perch, tmp_path_factory):
    """The steps of the guide. Only the broker's address and authority are the gate's."""
    folder = tmp_path_factory.mktemp("aws")
    home, stick, config = EnrolledFleet(folder).home, folder / "stick", folder / "device.yaml"
    flags = ["--endpoint", ENDPOINT, "--account", ACCOUNT, "--out", stick, "--home", home.folder]
    made = perch("fleet", "aws", "plant-a", "press-3", *flags)
    assert made.returncode == 0, made.stderr
    policies = {
        name: (stick / f"{name.split('/')[-1]}.policy.json").read_text()
        for name in ("plant-a/press-3", "perch-fleet")
    }
    tls = Certificates(folder / "tls")
    with Broker(folder / "plain") as broker, CloudGate(broker, tls, policies, ARN) as gate:

        def local(text):
            return text.replace(f"mqtts://{ENDPOINT}:8883", f"{gate.url}\n  ca_file: {tls.ca}")

        batch = stick / "batch.yaml"
        batch.write_text(local(batch.read_text()))
        provision = ["provision", "--config", config, "--from", batch, "--id", "press-3"]
        assert "press-3.request" in perch(*provision, "--data-dir", folder / "data").stdout
        assert read_settings(config).mqtt is None
        tls.answer(stick / "press-3.request")
        assert perch(*provision).returncode == 0
        tls.answer(stick / "perch-fleet.request").rename(home.folder / "aws.crt")
        with (home.folder / "fleet.yaml").open("a") as settings:
            settings.write(local(made.stdout.partition("\n\n")[2]))
        unit, manager = read_settings(config), Home(home.folder).mqtt
        yield SimpleNamespace(gate=gate, broker=broker, unit=unit, manager=manager, tls=tls)


@pytest.fixture(autouse=True)
def no_breach_yet(cloud):
    cloud.gate.breaches.clear()


def test_a_backlog_and_a_replay_pass_within_every_limit(cloud, tmp_path):
    assert cloud.unit.fleet.root_key
    store = Store(tmp_path, "press-3", "plant-a", StorageSettings())
    store.commit([reading(values={"wide": "x" * 60_000}), *[reading()] * 120])
    uplink = Uplink(cloud.unit.mqtt, store, dict, lambda _: 60, {})
    replay = {"id": 1, "command": "replay", "store": store.origin.store, "from_seq": 1, "to_seq": 2}
    with Subscriber(cloud.broker) as behind:
        uplink.start()
        try:
            assert uplink.drain(DEADLINE_S)
            with speaking(cloud.manager) as manager:
                manager.connection.subscribe("$share/group/perch/+/+/records/+")
                manager.connection.subscribe("perch/+/+/replies")
                manager.say(f"{OWN}/commands", json.dumps(replay))
                wait_until(lambda: manager.say("perch/x/y/commands") or len(manager.heard) == 3)
        finally:
            uplink.stop()
        assert {r["seq"] for r in behind.received("records")} == {
            *range(1, store.span().last_seq + 1)
        }
    store.close()
    assert cloud.gate.breaches == []


@pytest.mark.parametrize(
    ("topic", "text", "retain", "breach"),
    [
        ("perch/plant-a/press-4/status", "", False, "no right to Publish"),
        ("perch/plant-b/press-3/status", "", False, "no right to Publish"),
        (f"{OWN}/commands", "", False, "no right to Publish"),
        (f"{OWN}/status", "", True, "no right to RetainPublish"),
        (f"{OWN}/records/a/b/c/d/e", "", False, "over 8 levels"),
        pytest.param(f"{OWN}/status", "x" * 131_073, False, "over 128 KB", id="large"),
    ],
)
def test_the_gate_hangs_up_on_a_breach(cloud, topic, text, retain, breach):
    retaining = cloud.unit.mqtt.model_copy(update={"retain": True})
    with speaking(retaining, "plant-a:press-3") as unit, pytest.raises(ConnectionError):
        unit.say(topic, text, retain=retain)
    assert cloud.gate.breaches[0].startswith(breach)


def test_the_gate_refuses_another_id_another_subscription_and_a_flood(cloud):
    with pytest.raises(ConnectionError), speaking(cloud.unit.mqtt, "plant-a:press-4"):
        pass
    with speaking(cloud.unit.mqtt, "plant-a:press-3") as unit:
        unit.connection.subscribe("perch/#")
        wait_until(lambda: len(cloud.gate.breaches) == 2)
    with speaking(cloud.unit.mqtt, "plant-a:press-3") as unit:
        for _ in range(400):
            unit.connection.publish(f"{OWN}/status", "")
        wait_until(lambda: "over 100 a second" in cloud.gate.breaches)
    assert [breach.split()[3] for breach in cloud.gate.breaches[:2]] == ["Connect", "Subscribe"]


def test_retain_is_allowed_on_request_and_the_longest_policy_fits(cloud, tmp_path):
    login, profile = Login("s" * 31, "d" * 32), Profile(ENDPOINT, ACCOUNT, retain=True)
    files = profile.files([login], EnrolledFleet(tmp_path).home)
    policy = files[f"{login.device}.policy.json"]
    assert len("".join(policy.split())) <= 2048
    with CloudGate(cloud.broker, cloud.tls, {str(login): policy}, ARN) as gate:
        keys = yaml.safe_load(files["batch.yaml"])["mqtt"] | {
            "url": gate.url,
            "ca_file": cloud.tls.ca,
        }
        plan, config = (
            Plan(data_dir=tmp_path / "data", carry=tmp_path, mqtt=keys),
            tmp_path / "d.yaml",
        )
        cloud.tls.answer(Unit(config).provision(login, plan).request)
        settings, status = (
            Unit(config).provision(login, plan).settings.mqtt,
            f"perch/{login}/status",
        )
        assert settings.retain
        with speaking(settings, ":".join(login), will=(status, "{}")) as unit:
            assert unit.say(status, "", retain=True) is None
        assert gate.breaches == []


@pytest.mark.parametrize(("endpoint", "account"), [("example.test", ACCOUNT), (ENDPOINT, "123")])
def test_a_wrong_endpoint_or_account(endpoint, account):
    with pytest.raises(InputError, match=r"--endpoint|--account"):
        Profile(endpoint, account, retain=False)
