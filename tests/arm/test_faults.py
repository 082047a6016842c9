from threading import Event

import pytest

from edge.errors import InputError
from edge.simulation.parts import Thing
from tests.rigs.arm import wait_for


@pytest.mark.parametrize("reason", ["arm_restarted", "jammed", "timeout"])
def test_after_a_fault_nothing_moves_until_it_is_cleared(bench, monkeypatch, reason):
    bench.hold_a_part()
    if reason == "timeout":
        # The device has been switched off and on.
        monkeypatch.setattr("edge.clock._BOOT", "another")
    else:
        (bench.arm.jam if reason == "jammed" else bench.arm.restart)()
    bench.start()
    wait_for(lambda: bench.status()["fault"] == reason)
    bench.start()
    bench.see()
    bench.two_more_asks()
    assert (bench.verbs(), bench.events("pick_ended", "outcome")) == (["PICK"], ["fault"])
    bench.service.obey({"command": "clear_arm"})
    bench.rest(4)
    assert bench.verbs() == ["PICK", "CLEAR", "PLACE", "HOME"]
    assert [move.into for move in bench.cell.moves] == ["reject"]
    with pytest.raises(InputError, match="no fault"):
        bench.service.obey({"command": "clear_arm"})


def test_a_part_that_is_dropped_is_not_recorded_as_placed(bench):
    bench.hold_a_part()
    bench.cell.held = None
    bench.start()
    bench.rest(1)
    assert (bench.status()["fault"], bench.verbs()) == ("dropped", ["PICK"])
    assert bench.events("pick_ended", "outcome") == ["fault"]


def test_no_pick_is_sent_to_a_full_gripper(bench):
    bench.cell.held = Thing("bolt", (0, 0), 0)
    bench.start()
    bench.see()
    assert wait_for(lambda: bench.status()["fault"]) == "already_holding"


def clear_a_jam(bench, lose, **changes):
    bench.arm.jam()
    bench.start(**changes)
    wait_for(lambda: bench.status()["fault"])
    lost = bench.lose(lose)
    bench.service.obey({"command": "clear_arm"})
    return lost


def test_a_clear_that_cannot_be_delivered_in_time_moves_nothing_later(bench):
    clear_a_jam(bench, b"CLEAR", max_age="200ms", pick_timeout="1h")
    assert wait_for(lambda: bench.status()["fault"]) == "timeout"
    bench.two_more_asks()
    assert bench.verbs() == []


def test_a_clear_is_not_sent_again_to_a_controller_that_restarted(bench):
    lost = clear_a_jam(bench, b"CLEAR")
    wait_for(lambda: lost)
    bench.service.stop()
    bench.arm.restart()
    bench.cable.loses = lambda line: False
    bench.start()
    bench.rest(0)
    assert (bench.status()["fault"], bench.verbs()) == ("arm_restarted", [])


def test_a_fault_that_is_being_committed_survives_a_reload(bench, monkeypatch):
    bench.start()
    commit, committing, next_started = bench.store.commit, Event(), Event()

    def slowly(*arguments, **keywords):
        committing.set()
        next_started.wait(0.6)
        return commit(*arguments, **keywords)

    monkeypatch.setattr(bench.store, "commit", slowly)
    bench.arm.jam()
    wait_for(committing.is_set)
    monkeypatch.setattr(bench.store, "commit", commit)
    bench.arm.restart()
    bench.start()
    next_started.set()
    assert bench.status()["fault"] == "jammed"


def test_a_refusal_in_several_words_is_a_fault(bench, monkeypatch):
    monkeypatch.setattr(bench.arm, "_take", lambda *command: "door open")
    bench.start()
    bench.see()
    assert wait_for(lambda: bench.status()["fault"]) == "refused_door_open"


def test_three_misses_are_a_fault(bench):
    bench.start()
    wait_for(lambda: bench.see(at=(60, 280)) and bench.status()["fault"] == "keeps_missing")
    assert bench.verbs() == ["PICK", "HOME"] * 3
    assert bench.events("pick_ended", "outcome") == ["missed"] * 3


def test_a_target_that_the_arm_refuses_is_a_fault(bench):
    bench.start()
    bench.see(at=(10, 10))
    assert wait_for(lambda: bench.status()["fault"]) == "refused_reach"
