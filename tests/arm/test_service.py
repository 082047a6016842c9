from dataclasses import replace

from edge import clock
from edge.arm.wire import Decoder
from edge.simulation.parts import TABLE_ORIGIN
from tests.rigs.arm import sort_through_faults, wait_for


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


def test_a_restart_finishes_the_pick_and_does_not_repeat_it(bench):
    bench.hold_a_part()
    bench.start()
    bench.rest(3)
    assert bench.verbs() == ["PICK", "PLACE", "HOME"]
    assert [move.into for move in bench.cell.moves] == ["gear-tray"]


def test_a_part_in_a_tray_is_left_alone_even_before_the_trays_are_seen(bench):
    bench.start(trays={"station": "shelf", "origin_mm": TABLE_ORIGIN})
    bench.see()
    bench.two_more_asks()
    bench.see_tray(at=(0, 280))
    bench.two_more_asks()
    assert bench.verbs() == []
    bench.see_tray(at=(100, 200))
    bench.rest(3)


def test_an_old_photo_and_a_part_outside_the_work_area_move_nothing(bench):
    bench.start(max_age="30s")
    now = clock.now()
    bench.see(moment=replace(now, uptime_s=now.uptime_s - 31))
    bench.two_more_asks()
    for _ in range(3):
        bench.see(at=(0, 420))
        bench.two_more_asks()
    assert (bench.verbs(), bench.events("pick_refused", "reason")) == ([], ["outside_work_area"])


def test_picks_through_a_bad_cable_and_kills(tmp_path):
    tally = sort_through_faults(tmp_path, picks=12, kill_every=4, noise=0.04)
    assert tally["moved"] == tally["recorded"] == 12
    assert tally["extra picks"] == tally["commands run twice"] == tally["to a wrong place"] == 0
    assert tally["rejected though they had a tray"] <= tally["kills"] + 3
    assert min(tally["kills"], tally["dropped"], tally["garbled"]) > 0
