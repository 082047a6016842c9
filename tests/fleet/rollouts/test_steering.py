"""The service's side, against simulated units behind a real broker."""

import pytest

from edge.errors import InputError
from edge.fleet import offering
from edge.fleet.rollouts import control, following, standing, views
from edge.fleet.rollouts.planning import plan_settings
from edge.fleet.rollouts.selection import Selection
from tests.rigs.puppets import Puppets
from tests.rigs.rollouts import hasty_works, reaches, wait_calmly

NAMES = [f"u{number}" for number in range(8)]


def end_trials(stage, fate=("installed", None)):
    for puppet in stage.puppets.units.values():
        puppet.fate = fate
        for progress in puppet.updates.values():
            progress["state"], progress["reason"] = fate


def test_offline_units_take_no_place_and_get_it_when_they_are_back(stage):
    stage.puppets.add(stage.fleet, NAMES[:1])
    stage.puppets.add(stage.fleet, NAMES[1:], online=False, fate=("trial", None))
    number = stage.push()
    wait_calmly(lambda: reaches(stage.fleet, number, "running", done=1)["wave"] == 2)

    for name in NAMES[1:]:
        stage.puppets[name].online = True
    stage.puppets.report(stage.fleet, *NAMES)
    reaches(stage.fleet, number, "running", trying=3, waiting=4)
    end_trials(stage)

    items = reaches(stage.fleet, number, "done", done=8)["items"]
    assert sorted(target["wave"] for target in items.values()) == [1, 2, 2, 2, 3, 3, 3, 3]


def test_a_unit_that_only_seems_online_or_never_ends_its_trial_frees_its_place(stage, monkeypatch):
    monkeypatch.setattr(standing, "_STALLED_AFTER_S", 0.1)
    monkeypatch.setattr(offering, "ANSWER_S", 0.5)
    stage.puppets.add(stage.fleet, ["mute"], answers=0)
    stage.puppets.add(stage.fleet, ["blind"], fate=("trial", None))
    stage.puppets.add(stage.fleet, ["well"])

    now = reaches(stage.fleet, stage.push(waves="1"), "running", done=1, stalled=1)

    assert stage.puppets.offered() == {"blind", "well"}
    assert now["items"]["well"]["wave"] == 1


def test_a_refusal_halts_until_it_is_resumed_and_all_is_on_record(stage):
    stage.puppets.add(stage.fleet, NAMES, fate=("refused", "worse"))
    number = stage.push()
    assert "worse" in reaches(stage.fleet, number, "halted", failed=1)["reason"]
    (first,) = stage.puppets.offered()
    for name in set(NAMES) - {first}:
        stage.puppets[name].fate = ("installed", None)

    control.resume(stage.fleet, number, "lee")

    now = reaches(stage.fleet, number, "done", done=7, failed=1)
    entries = [(entry["who"], entry["text"].split()[0]) for entry in now["journal"]]
    assert {("kim", "started"), ("perch", "halted"), ("lee", "resumed")} <= set(entries)
    with pytest.raises(InputError, match="is done, so it cannot be cancelled"):
        control.cancel(stage.fleet, number, "lee")


def test_a_unit_that_goes_back_later_halts_even_a_finished_rollout(stage):
    stage.puppets.add(stage.fleet, NAMES[:2])
    number = stage.push()
    reaches(stage.fleet, number, "done", done=2)

    stage.puppets["u1"].updates["bin"] |= {"state": "reverted", "reason": "crashed"}
    stage.puppets.report(stage.fleet, "u1")

    assert "u1 bin: it went back" in reaches(stage.fleet, number, "halted", failed=1)["reason"]
    reaches(stage.fleet, control.roll_back(stage.fleet, number, Selection(), "kim"), "done")
    assert [len(stage.puppets[name].releases) for name in NAMES[:2]] == [1, 1]


@pytest.mark.parametrize("last_will", [True, False])
def test_silence_after_the_switch_halts_and_the_unit_can_disprove_it(stage, monkeypatch, last_will):
    monkeypatch.setattr(standing, "_LEAST_SILENCE_S", 0.1)
    monkeypatch.setattr(following, "ANSWER_S", 0.5)
    stage.puppets.add(stage.fleet, NAMES, fate=("probation", None))
    number = stage.push(watch_s=1)
    reaches(stage.fleet, number, "running", watching=1)
    (name,) = stage.puppets.offered()

    stage.puppets[name].online = False
    if last_will:
        stage.puppets.report(stage.fleet, name)

    assert "silent after the switch" in reaches(stage.fleet, number, "halted", failed=1)["reason"]
    end_trials(stage)
    stage.puppets[name].online = True
    stage.puppets.report(stage.fleet, name)
    reaches(stage.fleet, number, "halted", done=1, waiting=7)


def test_a_restarted_service_goes_on_and_sends_no_byte_twice(stage):
    stage.puppets.add(stage.fleet, ["a"], answers=6)
    number = stage.push()
    wait_calmly(lambda: stage.puppets["a"].answers == 0)
    assert stage.puppets["a"].held.total() > 0

    stage.serve()
    stage.puppets["a"].answers = 1000

    reaches(stage.fleet, number, "done", done=1)
    lengths = {part["sha256"]: part["length"] for part in stage.puppets["a"].releases[-1]["parts"]}
    assert stage.puppets["a"].held == lengths


def test_a_unit_that_comes_back_gets_only_the_newest_and_nothing_cancelled(stage):
    stage.puppets.add(stage.fleet, ["a", "b"], online=False)
    old, new = stage.push("old"), stage.push("better", Selection(devices=("a",)))
    control.cancel(stage.fleet, old, "kim")
    pushes = [{"mqtt.heartbeat": "1h"}, {"stations.*.every": "1s"}, {"stations.bin.every": "2s"}]
    for keys in pushes:
        plan = plan_settings(stage.fleet, keys, Selection(devices=("a",)))
        last = control.start(stage.fleet, plan, "kim", control.Caution(watch_s=0))

    stage.puppets["a"].online = stage.puppets["b"].online = True
    stage.puppets.report(stage.fleet, "a", "b")

    for number in (new, last - 2, last):
        reaches(stage.fleet, number, "done", done=1)
    got = [release.get("settings", release["name"]) for release in stage.puppets["a"].releases]
    assert sorted(got, key=str) == ["better", pushes[0], pushes[2]]
    assert stage.puppets.offered() == {"a"}


def test_a_rollback_ends_a_trial_and_cancels_the_rest(stage):
    stage.puppets.add(stage.fleet, NAMES, fate=("trial", None))
    number = stage.push()
    reaches(stage.fleet, number, "running", trying=1)
    (name,) = stage.puppets.offered()
    stage.puppets[name].fate = ("installed", None)

    undoing = control.roll_back(stage.fleet, None, Selection(), "lee")

    reaches(stage.fleet, undoing, "done", done=1)
    reaches(stage.fleet, number, "cancelled", skipped=8)
    pushed, back = stage.puppets[name].releases
    assert (back["forced"], back["version"] > pushed["version"]) == (True, True)


def test_push_failure_and_rollback_on_postgresql(tmp_path, stock, postgres):
    with (
        hasty_works(tmp_path, stock, db=postgres.new_database()) as works,
        Puppets(works.enrolled.broker) as puppets,
    ):
        puppets.add(works.fleet, ["bad"], fate=("reverted", "crashed"))
        puppets.add(works.fleet, ["good"], fate=("trial", None))
        puppets.add(works.fleet, ["away"], online=False)
        works.push("old", Selection(devices=("away",)))
        reaches(works.fleet, works.push(waves="2"), "halted", failed=1, trying=1)
        puppets["good"].fate = ("installed", None)

        assert works.perch("rollback", "--yes", "--wait").exit_code == 0
        assert works.perch("push", "--set=mqtt.heartbeat=1h", "--device=good", "-y").exit_code == 0
        reaches(works.fleet, 4, "running", watching=1)
        assert works.perch("status", "--all").stdout.count("plant-a") == 3
        with works.fleet.engine.connect() as connection:
            assert len(views.list_models(connection, 10)) == 2
