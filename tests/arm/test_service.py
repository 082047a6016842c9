"""The real service and store, with the simulated arm on a pty. Readings are written by hand."""

import time
from contextlib import closing
from dataclasses import replace
from threading import Event

import pytest

from edge import clock
from edge.arm.service import ArmService
from edge.arm.simulated import SimulatedArm
from edge.arm.wire import Decoder, encode
from edge.errors import InputError
from edge.formats.records import Reading
from edge.simulation.parts import TABLE_ORIGIN, Cell, Thing
from edge.store.settings import StorageSettings
from edge.store.store import Store
from tests.rigs.arm import Cable, sort_through_faults, wait_for
from tests.rigs.device import stored


class Bench:
    def __init__(self, folder, arm_settings):
        self.folder, self.arm_settings = folder, arm_settings
        self.cell = Cell()
        self.cell.part = Thing("gear", (0, 280), 0)
        self.cell.trays = [Thing("gear-tray", (0, -250), 0)]
        self.arm = SimulatedArm(self.cell, 500, lambda: None)
        self.cable = Cable(folder / "tty", self.arm)
        self.store = Store(folder / "data", "cell", "plant-a", StorageSettings())
        self.service = None

    def start(self, **changes):
        if self.service:
            self.service.stop()
        self.service = ArmService(self.arm_settings(**changes), self.store)
        self.service.start()
        wait_for(lambda: self.status()["online"])

    def close(self):
        self.service.stop()
        self.cable.close()
        self.store.close()

    def see(self, at=(0, 280), moment=None):
        time.sleep(0.005)
        x, y = at[0] - TABLE_ORIGIN[0], TABLE_ORIGIN[1] - at[1]
        values = {"parts": [dict(label="gear", confidence=1, x_mm=x, y_mm=y, angle_deg=0)]}  # noqa: C408
        moment = moment or clock.now()
        self.store.commit([Reading("table", moment, "sort", None, None, "ok", None, values)])
        return moment

    def see_tray(self, at):
        x, y = at[0] - TABLE_ORIGIN[0], TABLE_ORIGIN[1] - at[1]
        values = {"parts": [{"label": "gear-tray", "confidence": 1, "x_mm": x, "y_mm": y}]}
        self.store.commit([Reading("shelf", clock.now(), "sort", None, None, "ok", None, values)])

    def lose(self, start):
        """Returns the list that the lost lines go on."""
        lost = []
        self.cable.loses = lambda line: line.startswith(start) and not lost.append(line)
        return lost

    def status(self):
        return self.service.obey({"command": "arm_status"})

    def verbs(self):
        return [verb for verb, _ in self.arm.log]

    def events(self, name, key):
        return [record["values"][key] for record in stored(self.folder, event=name)]

    def rest(self, commands):
        wait_for(lambda: len(self.arm.log) >= commands and self.status()["doing"] is None)

    def two_more_asks(self):
        """The service has then acted on all that it knew."""
        asks = []
        self.cable.loses = lambda line: line.startswith(b"ASK") and asks.append(line)
        wait_for(lambda: len(asks) >= 2)


@pytest.fixture
def bench(tmp_path, arm_settings, monkeypatch):
    monkeypatch.setattr("edge.arm.service._HEARTBEAT_S", 0.02)
    with closing(Bench(tmp_path, arm_settings)) as bench:
        yield bench


def test_with_every_acknowledgement_lost_each_command_runs_once(bench):
    bench.start()
    lost = bench.lose((b"ACK", b"END"))
    bench.see()
    bench.rest(3)
    assert (bench.verbs(), len(lost)) == (["PICK", "PLACE", "HOME"], 6)
    assert [move.into for move in bench.cell.moves] == ["gear-tray"]
    assert bench.events("pick_ended", "outcome") == ["placed"]


def test_a_photo_from_before_the_arm_was_home_moves_nothing(bench):
    bench.start()
    lost = bench.lose(b"HOME")
    bench.see()
    wait_for(lambda: lost)
    during = bench.see()
    bench.two_more_asks()
    bench.rest(3)
    bench.see(moment=during)
    bench.two_more_asks()
    assert bench.verbs() == ["PICK", "PLACE", "HOME"]


def test_a_pick_that_cannot_be_delivered_in_time_is_given_up_and_dead(bench):
    bench.start(max_age="400ms")
    lost = bench.lose(b"PICK")
    wait_for(lambda: bench.see() and lost)
    wait_for(lambda: bench.events("pick_ended", "outcome")[:1] == ["stale"])
    bench.rest(0)
    bench.service.stop()
    assert Decoder().feed(bench.arm.receive(lost[0] + b"\n"))[0][::2] == ["NAK", "ticket"]
    assert bench.verbs() == []


def hold_a_part(bench):
    bench.start()
    lost = bench.lose(b"PLACE")
    bench.see()
    wait_for(lambda: lost)
    bench.service.stop()
    bench.cable.loses = lambda line: False


def test_a_restart_finishes_the_pick_and_does_not_repeat_it(bench):
    hold_a_part(bench)
    bench.start()
    bench.rest(3)
    assert bench.verbs() == ["PICK", "PLACE", "HOME"]
    assert [move.into for move in bench.cell.moves] == ["gear-tray"]


@pytest.mark.parametrize("reason", ["arm_restarted", "jammed", "timeout"])
def test_after_a_fault_nothing_moves_until_it_is_cleared(bench, monkeypatch, reason):
    hold_a_part(bench)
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
    hold_a_part(bench)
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


def test_a_part_in_a_tray_is_left_alone_even_before_the_trays_are_seen(bench):
    bench.start(trays={"station": "shelf", "origin_mm": TABLE_ORIGIN})
    bench.see()
    bench.two_more_asks()
    bench.see_tray(at=(0, 280))
    bench.two_more_asks()
    assert bench.verbs() == []
    bench.see_tray(at=(100, 200))
    bench.rest(3)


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


def test_an_old_photo_and_a_part_outside_the_work_area_move_nothing(bench):
    bench.start(max_age="30s")
    now = clock.now()
    bench.see(moment=replace(now, uptime_s=now.uptime_s - 31))
    bench.two_more_asks()
    for _ in range(3):
        bench.see(at=(0, 420))
        bench.two_more_asks()
    assert (bench.verbs(), bench.events("pick_refused", "reason")) == ([], ["outside_work_area"])


def test_a_target_that_the_arm_refuses_is_a_fault(bench):
    bench.start()
    bench.see(at=(10, 10))
    assert wait_for(lambda: bench.status()["fault"]) == "refused_reach"


def test_the_arm_takes_a_ticket_once():
    arm = SimulatedArm(Cell(), 1, lambda: None)
    ((_, _, _, ticket, *_),) = Decoder().feed(arm.receive(encode("ASK", "q")))
    answers = Decoder().feed(arm.receive(encode("HOME", "a", ticket) * 2))
    assert answers == [["ACK", "a"], ["NAK", "a", "ticket"]]


def test_picks_through_a_bad_cable_and_kills(tmp_path):
    tally = sort_through_faults(tmp_path, picks=12, kill_every=4, noise=0.04)
    assert tally["moved"] == tally["recorded"] == 12
    assert tally["extra picks"] == tally["commands run twice"] == tally["to a wrong place"] == 0
    assert tally["rejected though they had a tray"] <= tally["kills"] + 3
    assert min(tally["kills"], tally["dropped"], tally["garbled"]) > 0
