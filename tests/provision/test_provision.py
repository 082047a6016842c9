import json
import os
import shutil
import stat
import tempfile
from pathlib import Path

import pytest
from click.testing import CliRunner

from edge.cli.commands import password, provision
from edge.config.writer import edited
from edge.errors import InputError, PerchError
from edge.formats.certificates import fingerprint, read_certificate
from edge.formats.enrolment import Login
from edge.settings import read_settings
from edge.web.passwords import matches
from tests.rigs.broker import Subscriber, free_port, wait_until
from tests.rigs.device import running_daemon
from tests.rigs.enrolled import EnrolledFleet, speaking

NAMED = ("--id", "press-3", "--site", "plant-a")
BY_HAND = """\
# Hall 2, by the press
device: {id: press-3, site: plant-a, data_dir: data}  # as on the label
cameras:
  hall: {driver: simulated, scene: hall}
stations:
  left-bin: {task: fill, camera: hall, every: 5min}  # copper
"""


@pytest.fixture
def config(tmp_path):
    (tmp_path / "unit").mkdir()
    return tmp_path / "unit" / "device.yaml"


@pytest.fixture
def stick(tmp_path):
    (tmp_path / "stick").mkdir()
    return tmp_path / "stick"


@pytest.fixture
def fleet(tmp_path):
    with EnrolledFleet(tmp_path) as fleet:
        yield fleet


def run(config, *flags, typed=None):
    flags = ["--config", config, "--data-dir", config.parent / "data", "--json", *flags]
    result = CliRunner().invoke(provision.command, map(str, flags), typed, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout.splitlines()[-1])


def files_of(config):
    return {path: path.read_bytes() for path in config.parent.rglob("*") if path.is_file()}


def opens_console(config, word):
    return matches(word, (config.parent / "data" / "console" / "password").read_text())


def assert_publishes(config, root="perch/plant-a/press-3"):
    with speaking(read_settings(config).mqtt) as unit:
        assert unit.say(f"{root}/status") is None


def token_for(fleet, device="press-3", **how):
    return fleet.authority.tokens([Login("plant-a", device)], 600, **how)[0]


def test_a_unit_with_no_broker_gets_a_console_and_a_second_run_changes_nothing(config):
    first = run(config, *NAMED)
    settings, before = read_settings(config), files_of(config)
    assert (settings.mqtt, str(settings.console.listen)) == (None, "0.0.0.0:8443")
    assert opens_console(config, first["password"])
    assert not any(first["password"].encode() in content for content in before.values())
    certificate = read_certificate(config.parent / "data" / "console" / "certificate.pem")
    assert first["fingerprint"] == fingerprint(certificate)
    assert all(url.startswith("https://") for url in first["console"])
    assert run(config, *NAMED) == first | {"password": None}
    assert files_of(config) == before


def test_enrolment_by_files_keeps_comments_and_stations_and_the_key_stays(
    config, stick, fleet, perch
):
    config.write_text(BY_HAND)
    assert run(config, "--carry", stick)["broker"] is None
    (stick / "junk.request").write_text("junk")
    answered = perch("fleet", "enrol", *sorted(stick.iterdir()), "--home", fleet.home.folder)
    assert answered.returncode == 2
    assert answered.stderr.startswith(f"{stick}/junk.request: is not a whole request")
    assert run(config, "--carry", stick)["request"] is None
    assert config.read_text().startswith(BY_HAND)
    assert_publishes(config)
    assert not any(b"PRIVATE KEY" in path.read_bytes() for path in stick.iterdir())
    assert stat.S_IMODE(read_settings(config).mqtt.key_file.stat().st_mode) == 0o600
    before = files_of(config)
    run(config, "--carry", stick)
    run(config, *NAMED)
    assert files_of(config) == before


def test_a_batch_of_tokens(config, stick, fleet, perch):
    made = perch("fleet", "token", "plant-a", "press-3", "007", "--home", fleet.home.folder)
    batch = stick / "batch.yaml"
    batch.write_text(made.stdout + "fleet: {tags: [copper]}\nmqtt: {heartbeat: 5min, latest: no}\n")
    with pytest.raises(InputError, match="give --id"):
        run(config, "--from", batch)
    with pytest.raises(InputError, match="the nearest is 'press-3'"):
        run(config, "--from", batch, "--id", "press3")
    with pytest.raises(PerchError, match="cannot reach the fleet"):
        run(config, "--from", batch, "--id", "007")
    assert not config.exists()
    with fleet.desk():
        run(config, "--from", batch, "--id", "007")
        before = files_of(config)
        run(config, "--from", batch)
        with pytest.raises(InputError, match="used up"):
            run(stick / "device.yaml", "--from", batch, "--id", "007")
    run(config, "--from", batch)
    assert files_of(config) == before
    settings = read_settings(config)
    assert (settings.mqtt.heartbeat, settings.mqtt.latest) == (300, False)
    assert settings.fleet.tags == ("copper",)
    assert_publishes(config, "perch/plant-a/007")


def test_a_token_is_not_shown_to_another_fleet(config, fleet, tmp_path, caplog):
    other = EnrolledFleet(tmp_path / "other")
    misled = f"{str(token_for(fleet)).partition('@')[0]}@{token_for(other).desk}"
    with other.desk(), pytest.raises(InputError, match="the token was not sent"):
        run(config, *NAMED, "--token", misled)
    assert "enrolment refused" not in caplog.text


def test_showing_the_right_authority_is_not_enough(config, fleet, tmp_path):
    other = EnrolledFleet(tmp_path / "other")
    shutil.copy(fleet.home.authority_certificate, other.home.authority_certificate)
    misled = f"{str(token_for(fleet)).partition('@')[0]}@{token_for(other).desk}"
    with other.desk(), pytest.raises(PerchError, match="certificate verify failed"):
        run(config, *NAMED, "--token", misled)


def test_an_enrolled_unit_is_renamed_only_with_a_new_enrolment(fleet, stick):
    config = fleet.enrol("press-3")
    old_key = read_settings(config).mqtt.key_file.read_bytes()
    (stick / "b.yaml").write_text(f"tokens: {{press-4: {token_for(fleet, 'press-4')}}}")
    with pytest.raises(InputError, match="unknown unit 'press-3'"):
        run(config, "--from", stick / "b.yaml")
    with pytest.raises(InputError, match="enrolled as plant-a/press-3"):
        run(config, "--id", "press-4")
    with fleet.desk():
        run(config, "--from", stick / "b.yaml", "--id", "press-4")
    assert_publishes(config, "perch/plant-a/press-4")
    assert read_settings(config).mqtt.key_file.read_bytes() != old_key


@pytest.mark.parametrize(
    ("spoil", "message"),
    [(bytes, "not for this unit's key"), (lambda whole: whole[:-200], "not a whole enrolment")],
)
def test_a_wrong_enrolment_changes_nothing(config, stick, fleet, spoil, message):
    brought = fleet.enrol("press-3").with_name("press-3.enrolment")
    (stick / brought.name).write_bytes(spoil(brought.read_bytes()))
    config.write_text(BY_HAND)
    with pytest.raises(InputError, match=rf"press-3\.enrolment: .*{message}"):
        run(config, "--carry", stick)
    assert config.read_text() == BY_HAND


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("sight: a", "line 2: sight: .* nearest is 'site'"),
        ("tokens: {press-3: abc}", "line 2: tokens.press-3: the token is not whole"),
        ("mqtt: {heartbeat: 5}", "line 2: mqtt.heartbeat: .* unit"),
        ("mqtt: {key_file: a.key}", "line 2: mqtt.key_file: each unit makes its own key"),
        ("mqtt: {heartbeat: 5s}", "no broker"),
        ("console: {listen: all}", "line 2: console.listen"),
        ("carry: gone", "gone: is no folder"),
    ],
)
def test_a_mistake_in_the_batch_file(config, stick, line, message):
    (stick / "batch.yaml").write_text(f"site: plant-a\n{line}\n")
    with pytest.raises(InputError, match=message):
        run(config, "--from", stick / "batch.yaml", "--id", "press-3")
    assert not config.exists()


def test_a_data_folder_that_cannot_be_made(config):
    (config.parent / "data").write_text("a file")
    with pytest.raises(PerchError, match=r"data: File exists; .* choose a data folder"):
        run(config, *NAMED)
    assert not config.exists()


def test_broken_settings_are_not_written_over(config):
    config.write_text(BY_HAND + "oops\n")
    with pytest.raises(InputError, match="line"):
        run(config, *NAMED)
    assert config.read_text() == BY_HAND + "oops\n"


def test_questions_are_asked_until_the_answers_fit(config, fleet):
    word = "my own password"
    answers = ["press 3", "press-3", "plant-a", "token", "abc", token_for(fleet), "y"]
    answers += ["short", "short", word, word]
    with fleet.desk():
        assert run(config, typed="".join(f"{a}\n" for a in answers))["password"] is None
    assert opens_console(config, word)
    assert_publishes(config)
    before = files_of(config)
    run(config, typed="\n\n\n")
    assert files_of(config) == before


def test_password_is_made_or_typed(config):
    first, flags = run(config, *NAMED)["password"], ["--config", str(config)]
    second = CliRunner().invoke(password.command, flags).stdout.strip()
    assert (opens_console(config, first), opens_console(config, second)) == (False, True)
    CliRunner().invoke(password.command, [*flags, "--type"], "typed by hand\n")
    assert opens_console(config, "typed by hand")


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_root_leaves_files_that_the_service_user_owns(stick):
    # pytest's own folders are closed to other users.
    with tempfile.TemporaryDirectory() as folder:
        os.chown(folder, 4711, 4712)
        config = Path(folder, "device.yaml")
        run(config, *NAMED, "--carry", stick)
        owners = {(path.stat().st_uid, path.stat().st_gid) for path in Path(folder).rglob("*")}
        assert (owners, os.geteuid()) == ({(4711, 4712)}, 0)
        assert len(files_of(config)) == 5


def test_a_running_daemon_takes_up_its_fleet(config, fleet):
    config.write_bytes(edited(BY_HAND.encode(), {("stations",): None, ("cameras",): None}))
    flags = ["--token", token_for(fleet), "--listen", f"127.0.0.1:{free_port()}"]
    with running_daemon(config), fleet.desk(), Subscriber(fleet.broker) as listener:
        wait_until(lambda: "is running" in config.with_name("daemon.log").read_text())
        assert run(config, *flags)["daemon"] == "has taken the new settings"
        assert listener.wait_for("status")[0]["device"] == "press-3"
