import threading

import pytest

from edge.errors import InputError
from edge.store import room
from tests.rigs.broker import DEADLINE_S, wait_until
from tests.rigs.records import open_store, reading, seqs, zero_page

COMMANDS = "perch/plant/press/commands"


@pytest.fixture
def ask(subscriber):
    def ask(command):
        subscriber.wait_for("status")
        count = len(subscriber.received("replies"))
        subscriber.publish(COMMANDS, command)
        return subscriber.wait_for("replies", count + 1)[-1]

    return ask


def replay(store, first, last):
    return {"id": "1", "command": "replay", "store": store, "from_seq": first, "to_seq": last}


def test_replay_sends_the_same_records_again(broker, subscriber, store, start_uplink, ask):
    made, name = store.commit([reading()] * 300), store.origin.store
    assert start_uplink(broker.url).drain(DEADLINE_S)
    answer = ask(replay(name, 10, 250))
    assert answer == {
        "id": "1",
        "ok": True,
        "store": name,
        "count": 241,
        "gone": [],
        "last_seq": 300,
        "last_run": store.origin.run,
    }
    assert ask(replay(name, 300, 10**30))["count"] == 1
    assert ask(replay(name, 10**29, 10**30))["count"] == 0
    assert subscriber.wait_for("records", 542)[300:] == made[9:250] + made[-1:]


@pytest.mark.parametrize("sent_seq", [0, 600])
def test_a_damaged_page_is_skipped_and_named(
    tmp_path, broker, subscriber, start_uplink, ask, sent_seq
):
    with open_store(tmp_path / "damaged") as store:
        store.commit([reading()] * 600)
        store.volume.mark_sent(sent_seq)
    zero_page(tmp_path / "damaged", '"seq":100,')
    with open_store(tmp_path / "damaged") as store:
        uplink = start_uplink(broker.url, store=store)
        store.commit([reading()])
        answer = ask(replay(store.origin.store, 1, 600))
        [[first, last]] = answer["gone"]
        assert first <= 100 <= last < first + 15
        assert answer["count"] == 600 - (last - first + 1)
        wanted = {*range(1, first), *range(last + 1, 603)}
        wait_until(lambda: set(seqs(subscriber.received("records"))) == wanted)
        uplink.stop()
    [event] = {r["seq"]: r for r in subscriber.received("records") if "event" in r}.values()
    assert event["event"] == "records_unreadable"
    assert event["values"] == {"from_seq": first, "to_seq": last}


def test_replay_names_what_is_gone(tmp_path, broker, subscriber, start_uplink, ask, monkeypatch):
    monkeypatch.setattr(room, "_NEWEST_SPARED", 2)
    with open_store(tmp_path / "small", record_quota="1kb") as store:
        store.commit([reading()] * 10)
        store.volume.mark_sent(10)
        store.commit([reading()])
        uplink = start_uplink(broker.url, store=store)
        assert uplink.drain(DEADLINE_S)
        assert ask(replay(store.origin.store, 2, 4))["gone"] == [[2, 4]]
        assert ask(replay(store.origin.store, 5, 10))["gone"] == [[5, 8]]
        stranger = ask(replay("00000000", 9, 10))
        assert (stranger["ok"], stranger["gone"]) == (False, [[9, 10]])
        assert seqs(subscriber.wait_for("records", 3)) == [11, 9, 10]
        uplink.stop()


def test_a_bad_command_gets_a_reason_and_harms_nothing(
    broker, subscriber, store, start_uplink, ask
):
    start_uplink(broker.url)
    name = store.origin.store
    for command, reason in [
        ("{", "JSON"),
        (b"\xff\xfe\xfd", "JSON"),
        ("[" * 50_000, "JSON"),
        ("[1]", "JSON object"),
        (" " * 70_000, "at most"),
        ({"command": "replay"}, "'id'"),
        ('{"id": NaN}', "'id'"),
        ({"id": "x" * 200}, "'id'"),
        ({"id": "\ud800", "command": ["replay"]}, "one of: replay"),
        ({"id": 1, "command": "reboot"}, "one of: replay"),
        (replay(None, 1, 2), "'store'"),
        (replay(name, 2, 1), "from_seq"),
        (replay(name, True, "9"), "from_seq"),
    ]:
        answer = ask(command)
        assert not answer["ok"]
        assert reason in answer["error"]
    # The broker itself holds back what is far too large.
    subscriber.publish(COMMANDS, " " * 1_000_000)
    assert ask(replay(name, 1, 2))["ok"]
    assert broker.log().count(" as plant:press ") == 1


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_a_retained_command_is_ignored(broker, subscriber, start_uplink, ask, protocol):
    subscriber.publish(COMMANDS, {"id": "old"}, retain=True).wait_for_publish(DEADLINE_S)
    start_uplink(broker.url, protocol=protocol)
    subscriber.wait_for("status")
    if protocol == "5":
        subscriber.publish(COMMANDS, {"id": "live"}, retain=True)
    subscriber.publish(COMMANDS, "", retain=True)
    ask({"id": "new"})
    assert [answer["id"] for answer in subscriber.received("replies")] == ["new"]


def test_handlers_answer_or_fail_with_a_reply(broker, start_uplink, ask):
    def refuse(_):
        raise InputError("no such model")

    handlers = {
        "echo": lambda command: {"said": command["text"] * 2},
        "refuse": refuse,
        "crash": lambda _: 1 / 0,
    }
    start_uplink(broker.url, handlers=handlers)
    assert ask({"id": 1, "command": "refuse"}) == {"id": 1, "ok": False, "error": "no such model"}
    assert "device's log" in ask({"id": 2, "command": "crash"})["error"]
    assert "over 64 KB" in ask({"id": 3, "command": "echo", "text": "x" * 40_000})["error"]
    assert ask({"id": 4, "command": "echo", "text": "a"}) == {"id": 4, "ok": True, "said": "aa"}


def test_a_slow_handler_holds_up_no_record(broker, subscriber, store, start_uplink):
    entered, release = threading.Event(), threading.Event()

    def slow(_):
        entered.set()
        return {"released": release.wait(DEADLINE_S)}

    uplink = start_uplink(broker.url, handlers={"slow": slow})
    subscriber.wait_for("status")
    subscriber.publish(COMMANDS, {"id": "1", "command": "slow"})
    assert entered.wait(DEADLINE_S)
    store.commit([reading()])
    assert uplink.drain(DEADLINE_S)
    release.set()
    assert subscriber.wait_for("replies")[0]["released"]
