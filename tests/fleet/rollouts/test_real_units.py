import json

from benchmarks.rollouts import push_and_take_back
from edge.fleet.rollouts import control, views
from edge.fleet.unit import Unit
from tests.rigs.rollouts import reaches, wait_calmly

NOW = "--yes", "--wait", "--watch", "1ms"


def test_a_bad_model_halts_a_good_one_reaches_all_and_each_gets_its_own_back(works):
    assert len(list(push_and_take_back(works, 3, watch="100ms", every="100ms"))) == 6


def test_settings_go_back_to_each_units_own_and_later_changes_stay(works):
    works.add("a", changes={("stations", "bin", "title"): "Left: #1"})
    works.add("b", changes={("stations", "bin", "every"): "400ms"})
    works.start("a", "b")

    def values(device):
        station = works.daemons[device].settings.stations["bin"]
        return station.every, station.title

    keys = "--set", "stations.*.every=250ms", "--set", "stations.bin.title=Copper: #2"
    result = works.perch("push", *keys, "--site", "plant-a", "--waves", "100%", *NOW)
    assert result.exit_code == 0, result.output
    assert values("a") == values("b") == (0.25, "Copper: #2")
    works.daemons["b"].change_settings({("stations", "bin", "title"): "By hand"})

    result = works.perch("rollback", "--yes", "--wait")
    assert result.exit_code == 0, result.output
    assert (values("a"), values("b")) == ((0.3, "Left: #1"), (0.4, "By hand"))


def test_the_preview_counts_only_what_the_unit_lacks_and_no_starts_nothing(works):
    works.add("has-backbone")
    works.add("bare", model=None)
    works.start("has-backbone", "bare")
    model = works.stock / "better.perch"

    shown = {}
    for device in works.daemons:
        result = works.perch("push", model, "--device", device, answer="n\n")
        assert result.exit_code == 1
        most, whole = result.stderr.partition("most to one unit: ")[2].split("\n")[0].split(", ")
        shown[device] = whole.endswith(f" {most}")

    assert shown == {"has-backbone": False, "bare": True}
    assert works.perch("status").stdout == "nothing has been pushed yet\n"
    assert all(daemon.health()["fleet"]["updates"] == {} for daemon in works.daemons.values())


def test_a_stations_first_model_can_be_taken_away_again(works):
    works.add("a", model=None)
    works.start("a")
    fleet, unit = works.fleet, Unit("plant-a", "a")

    number = control.push_to_station(fleet, works.stock / "old.perch", unit, "bin", "kim")
    reaches(fleet, number, "running", watching=1)
    works.await_models(a="old")
    assert views.newest_push(fleet, unit, "bin")["had"] == "no model"

    reaches(fleet, control.roll_back_station(fleet, unit, "bin", "kim"), "done", done=1)
    wait_calmly(lambda: works.reports()["a"].stations["bin"]["reason"] == "no_model")


def test_a_file_for_a_stick_installs_and_is_on_record(works, perch, tmp_path):
    config, file = works.add("a", tags=["copper"]), tmp_path / "copper.update"
    works.start("a")

    result = works.perch("push", works.stock / "better.perch", "--tag=copper", "--to-file", file)
    assert result.exit_code == 0, result.output
    assert perch("update", file, "--config", config).returncode == 0

    works.await_models(a="better")
    listed = json.loads(works.perch("status", "--json").stdout)
    assert (listed["state"], listed["selection"]) == ("on_file", "tag copper")
    station = json.loads(works.perch("status", "--tag", "copper", "--json").stdout)
    assert station["model"].startswith("better@")
