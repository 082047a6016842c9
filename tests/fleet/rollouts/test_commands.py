import json
import zipfile

from edge.fleet.tables import devices
from edge.formats.model_zip import zipped
from tests.rigs.fleet import feed, status


def selected(stage, *flags):
    result = stage.perch("status", "--json", *flags)
    assert result.exit_code == 0, result.output
    return ["{site}/{device}".format(**json.loads(line)) for line in result.stdout.splitlines()]


def test_flags_narrow_and_names_within_a_flag_widen(stage):
    stage.puppets.add(stage.fleet, ["a"], "north", tags=("copper",))
    stage.puppets.add(stage.fleet, ["b"], "north")
    stage.puppets.add(stage.fleet, ["c"], "south", tags=("copper", "new"))
    feed(stage.fleet, [status(site="south", device="a", stations=5, fleet=[])])

    assert selected(stage, "--tag=copper") == ["north/a", "south/c"]
    assert selected(stage, "--tag=copper", "--site=south") == ["south/c"]
    assert selected(stage, "--device=b, south/a", "--device=c") == ["north/b", "south/a", "south/c"]
    assert selected(stage, "--station=bin", "--site=south") == ["south/c"]
    assert "write it as SITE/a" in stage.perch("status", "--device=a").stderr


def test_a_unit_that_fell_silent_with_no_last_will_is_not_online(stage):
    stage.puppets.add(stage.fleet, ["a", "b"])
    with stage.fleet.engine.begin() as connection:
        connection.execute(devices.update().filter_by(device="b").values(seen_at=1))

    lines = stage.perch("status", "--all", "--json").stdout.splitlines()
    assert [json.loads(line)["online"] for line in lines] == [True, False]


def test_wrong_input_gets_one_line_and_starts_nothing(stage, tmp_path):
    stage.puppets.add(stage.fleet, ["press-3"], online=False)
    feed(
        stage.fleet,
        [stage.puppets["press-3"].status() | {"device": "spare", "online": True, "stations": {}}],
    )
    model, altered = stage.stock / "old.perch", tmp_path / "altered.perch"
    with zipfile.ZipFile(model) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    altered.write_bytes(zipped(members | {"arrays/head.npy": b"other"}))
    whole = altered.read_bytes()
    cases = {
        "or else give --all": ["push", model],
        "--site: a name is empty": ["push", model, "--site="],
        "the nearest is 'plant-a'": ["push", model, "--site=planta"],
        "damaged, altered": ["push", altered, "--all"],
        "check the path": ["push", tmp_path / "none.perch", "--all"],
        "name either": ["push", model, "--set=mqtt.heartbeat=1h", "--all"],
        "no update may change": ["push", "--set=cameras.hall.path=/", "--all"],
        "no such station": ["push", "--set=Stations.Bin.Every=1s", "--all"],
        "write null": ["push", "--set=mqtt.heartbeat=", "--all"],
        "--watch: '10' needs": ["push", model, "--all", "--watch=10"],
        "under 100": ["push", model, "--all", "--tolerate=100"],
        "holds the file": ["push", model, "--all", "--to-file", altered],
        "no push has been taken": ["rollback"],
        "no rollout 7": ["resume", 7],
        "no rollout 99999999999999999999": ["status", 10**20 - 1],
        "holds no backup": ["replace", "press-3", "spare"],
    }
    for message, arguments in cases.items():
        result = stage.perch(*arguments, answer="y\n")
        assert (result.exit_code, message in result.stderr) == (2, True), result.output

    assert (stage.perch("status", "--json").stdout, altered.read_bytes()) == ("", whole)


def test_waiting_for_a_rollout_that_halts_fails_and_says_why(stage):
    stage.puppets.add(stage.fleet, ["a", "b"], fate=("refused", "worse\x1b[2J"))

    result = stage.perch("push", stage.stock / "old.perch", "--all", "--wait", answer="y\n")

    assert (result.exit_code, "halted in wave 1 of 2" in result.stdout) == (1, True)
    assert "worse [2J" in result.stdout
    assert stage.perch("cancel", 1).exit_code == 0
    assert "cancelled in wave 1 of 2: 1 failed, 1 skipped" in stage.perch("status").stdout
