"""The generated settings and ACL, in a real Mosquitto."""

from contextlib import ExitStack

import pytest

from edge.errors import InputError
from edge.formats.enrolment import Enrolment, Login, Request
from edge.provision.identity import Identity
from edge.settings import read_settings
from tests.rigs.broker import Subscriber, wait_until
from tests.rigs.enrolled import EnrolledFleet, speaking

REFUSED = "Not authorized"
OWN, NEIGHBOUR, STRANGER = "perch/plant-a/a", "perch/plant-a/b", "perch/plant-b/c"


@pytest.fixture
def fleet(tmp_path):
    with EnrolledFleet(tmp_path) as fleet:
        yield fleet


def login(fleet, device, site="plant-a"):
    return read_settings(fleet.enrol(device, site)).mqtt


def test_a_unit_publishes_only_as_itself(fleet):
    leaves = ["records/bin", "latest/bin", "status", "replies"]
    others = [NEIGHBOUR, STRANGER, "perch/plant-b/a"]
    with Subscriber(fleet.broker, "#") as all_of_it, speaking(login(fleet, "a")) as unit:
        for topic in [f"{root}/{leaf}" for root in others for leaf in [*leaves, "commands"]]:
            assert unit.say(topic) == REFUSED, topic
        assert unit.say(f"{OWN}/commands") == REFUSED
        assert [unit.say(f"{OWN}/{leaf}") for leaf in leaves] == [None] * 4
        wait_until(lambda: len(all_of_it.messages) >= 4)
        assert [m.topic for m in all_of_it.messages] == [f"{OWN}/{leaf}" for leaf in leaves]


def test_a_typed_user_name_and_a_last_will_gain_nothing(fleet):
    claiming = login(fleet, "a").model_copy(update={"username": "plant-a/b"})
    with Subscriber(fleet.broker) as all_of_it:
        with speaking(claiming, will=(f"{NEIGHBOUR}/status", "{}")) as unit:
            assert unit.say(f"{NEIGHBOUR}/status") == REFUSED
        wait_until(lambda: "Client plant-a/a" in fleet.broker.log())
        with speaking(claiming) as unit:
            unit.say(f"{OWN}/status")
        assert [m.topic for m in wait_until(lambda: all_of_it.messages)] == [f"{OWN}/status"]


def test_a_unit_reads_only_its_own_commands_and_replies(fleet):
    with (
        speaking(login(fleet, "a")) as unit,
        speaking(login(fleet, "c", "plant-b")) as stranger,
        speaking(fleet.home.mqtt) as manager,
    ):
        assert stranger.say(f"{STRANGER}/status", retain=True) is None
        for everything in ("#", "$SYS/#"):
            unit.connection.subscribe(everything)
        unit.say(f"{OWN}/status")
        for leaf in ("records/bin", "replies"):
            assert stranger.say(f"{STRANGER}/{leaf}") is None
        for root in (NEIGHBOUR, STRANGER, "perch/plant-b/a", OWN):
            assert manager.say(f"{root}/commands") is None
        unit.say(f"{OWN}/status")
        unit.say(f"{OWN}/replies")
        unit.say(f"{OWN}/status")
        assert unit.heard == [f"{OWN}/commands", f"{OWN}/replies"]
        assert manager.say(f"{OWN}/records/bin") == REFUSED


@pytest.mark.parametrize("taken", ["plant-a:b", "plant-a/b", "perch-fleet-test"])
def test_taking_a_client_id_throws_nobody_off(fleet, taken):
    with (
        speaking(login(fleet, "b"), "plant-a:b") as neighbour,
        speaking(fleet.home.mqtt, "perch-fleet-test") as manager,
        speaking(login(fleet, "a"), taken) as unit,
    ):
        assert unit.say(f"{OWN}/status") is None
        assert neighbour.say(f"{NEIGHBOUR}/status") is None
        assert manager.say(f"{OWN}/commands") is None


def test_each_port_takes_only_its_own_certificates(fleet, tmp_path):
    unit = login(fleet, "a")
    other = login(EnrolledFleet(tmp_path / "other"), "a")
    for wrong in (
        {"url": fleet.home.mqtt.url},
        {"cert_file": None, "key_file": None},
        {"cert_file": other.cert_file, "key_file": other.key_file},
    ):
        with pytest.raises(ConnectionError), speaking(unit.model_copy(update=wrong)):
            pass


def test_collectors_share_a_subscription_under_one_login(fleet):
    group = fleet.home.settings.share_group
    with ExitStack() as stack:
        members = [stack.enter_context(speaking(fleet.home.mqtt, f"perch-fleet-{n}")) for n in "12"]
        unit = stack.enter_context(speaking(login(fleet, "a")))
        for member in members:
            member.connection.subscribe(f"$share/{group}/perch/+/+/records/+")
            member.say(f"{OWN}/commands")
        topics = [f"{OWN}/records/bin-{number}" for number in range(10)]
        for topic in topics:
            unit.say(topic)
        for member in members:
            member.say(f"{OWN}/commands")
        assert [len(member.heard) for member in members] == [5, 5]
        assert sorted(members[0].heard + members[1].heard) == topics


def test_a_revoked_unit_is_shut_out_once_the_broker_has_read_its_acl(fleet, perch):
    stolen, honest = login(fleet, "a"), login(fleet, "b")
    with speaking(stolen) as unit, speaking(honest) as other, speaking(fleet.home.mqtt) as manager:
        unit.connection.subscribe(f"{OWN}/commands")
        assert unit.say(f"{OWN}/status") is None
        fleet.authority.revoke("a")
        fleet.broker.reload()
        manager.say(f"{OWN}/commands")
        assert unit.say(f"{OWN}/records/bin") == REFUSED
        assert unit.heard == []
        assert other.say(f"{NEIGHBOUR}/records/bin") is None
    result = perch("fleet", "revoke", "a", "--home", fleet.home.folder)
    assert (result.returncode, "shut out" in result.stdout) == (0, True), result.stderr


def test_revoke_fails_while_the_broker_has_the_old_acl(fleet, perch):
    fleet.enrol("a")
    result = perch("fleet", "revoke", "a", "--home", fleet.home.folder)
    assert result.returncode == 1
    assert "still takes its messages" in result.stderr
    assert "systemctl kill -s HUP mosquitto" in result.stderr


def test_a_unit_that_moves_loses_its_old_site(fleet):
    before = login(fleet, "a")
    moved = Identity(fleet.folder / "a" / "data", "a").request(Login("plant-b", "a"))
    with pytest.raises(InputError, match="--replace"):
        fleet.authority.enrol(Request.parse(moved.encode()))
    fleet.authority.enrol(Request.parse(moved.encode()), replace=True)
    fleet.broker.reload()
    with speaking(before) as unit:
        assert unit.say(f"{OWN}/status") == REFUSED
    assert "plant-b/a" not in fleet.home.acl.read_text()


def test_a_new_disk_shuts_the_old_one_out(fleet, perch, tmp_path):
    old, disk = login(fleet, "a"), Identity(tmp_path, "a")
    (tmp_path / "a.request").write_text(disk.request(Login("plant-a", "a")))
    with speaking(old) as replaced, speaking(fleet.home.mqtt) as manager:
        replaced.connection.subscribe(f"{OWN}/commands")
        result = perch(
            "fleet", "enrol", tmp_path / "a.request", "--replace", "--home", fleet.home.folder
        )
        assert "the old certificate stops working" in result.stderr
        enrolment = Enrolment.parse((tmp_path / "a.enrolment").read_bytes())
        disk.take_enrolment(enrolment, Login("plant-a", "a"))
        fleet.broker.reload()
        new = old.model_copy(update={"cert_file": disk.certificate_file, "key_file": disk.key_file})
        with speaking(new) as unit:
            unit.connection.subscribe(f"{OWN}/commands")
            assert unit.say(f"{NEIGHBOUR}/status") == REFUSED
            manager.say(f"{OWN}/commands")
            assert (replaced.say(f"{OWN}/status"), replaced.heard) == (REFUSED, [])
            with speaking(old) as again:
                assert again.say(f"{OWN}/records/bin") == REFUSED
            assert (unit.say(f"{OWN}/records/bin"), unit.heard) == (None, [f"{OWN}/commands"])
