import shutil
import stat
import subprocess

import pytest

from edge.errors import InputError
from edge.fleet.home import Home
from edge.fleet.identity.founding import found
from edge.fleet.keys import root_key
from edge.formats.certificates import hosts_of, read_certificate
from tests.rigs.enrolled import EnrolledFleet, speaking


def test_init_keeps_secrets_closed_and_the_root_key_outside(perch, tmp_path):
    folder, root = tmp_path / "home", tmp_path / "stick" / "root.key"
    result = perch("fleet", "init", "--home", folder, "--host", "Broker.Test", "--root-key", root)
    assert result.returncode == 0, result.stderr
    assert f"Take {root} offline" in result.stdout
    home = Home(folder)
    assert root_key(home.keys) in result.stdout
    for secret in (home.private, home.broker_key, folder / "fleet.yaml", root):
        assert not secret.stat().st_mode & stat.S_IRWXO, secret
    assert not any(root.read_bytes() in f.read_bytes() for f in folder.rglob("*") if f.is_file())
    assert "\nlistener 8883\n" in home.broker_settings.read_text()
    assert "broker.test" in hosts_of(read_certificate(home.broker_certificate))
    for path in home.broker.glob("*.crt"):
        certificate = read_certificate(path)
        assert certificate.not_valid_before_utc.year == 1970
        assert certificate.not_valid_after_utc.year == 2099


def test_a_second_init_keeps_keys_and_revocations_and_the_old_host(tmp_path):
    fleet = EnrolledFleet(tmp_path)
    fleet.enrol("stolen")
    fleet.authority.revoke("stolen")
    home = fleet.home
    kept = [*home.folder.rglob("*.key"), *home.keys.iterdir(), home.authority_certificate, home.acl]
    before = [path.read_bytes() for path in kept]
    settings, text = home.folder / "fleet.yaml", (home.folder / "fleet.yaml").read_text()
    for host in ("old.test", "new.test"):
        settings.write_text(text.replace('"127.0.0.1"', host))
        found(home.folder, None, {})
    assert [path.read_bytes() for path in kept] == before
    assert {"old.test", "new.test"} < {*hosts_of(read_certificate(home.broker_certificate))}
    with pytest.raises(InputError, match="has another host"):
        found(home.folder, None, {"host": "third.test"})


def test_a_leaked_login_of_the_fleet_can_be_replaced(tmp_path):
    fleet = EnrolledFleet(tmp_path)
    home = fleet.home
    leaked = {
        "cert_file": home.fleet_certificate.rename(tmp_path / "leaked.crt"),
        "key_file": home.fleet_key.rename(tmp_path / "leaked.key"),
    }
    found(home.folder, None, {})
    with fleet, speaking(home.mqtt) as manager:
        assert manager.say("perch/plant-a/a/commands") is None
        with pytest.raises(ConnectionError), speaking(home.mqtt.model_copy(update=leaked)):
            pass


@pytest.mark.parametrize(
    ("root", "given", "message"),
    [
        ("root.key", {}, "--host: is missing"),
        ("root.key", {"host": "0.0.0.0"}, "--host: .* is no host"),
        ("root.key", {"host": "mqtts://a"}, "--host: .* is no host"),
        ("root.key", {"host": "a", "unit_port": 8885}, "must differ"),
        ("root.key", {"host": "a", "unit_port": 0}, "--unit-port"),
        ("home/root.key", {"host": "a"}, "outside"),
        (None, {"host": "a"}, "--root-key is missing"),
    ],
)
def test_wrong_flags_leave_nothing_behind(tmp_path, root, given, message):
    with pytest.raises(InputError, match=message):
        found(tmp_path / "home", root and tmp_path / root, given)
    assert not any(tmp_path.iterdir())


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
def test_systemd_takes_the_units_that_reload_the_broker(tmp_path):
    units = sorted(EnrolledFleet(tmp_path).home.broker.glob("perch-acl.*"))
    command = ["systemd-analyze", "verify", "--recursive-errors=no", *units]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (len(units), result.returncode) == (2, 0), result.stderr
