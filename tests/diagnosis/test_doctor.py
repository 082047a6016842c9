import json
import socket
import zipfile
from contextlib import contextmanager
from dataclasses import replace

import pytest

from edge.control import NoDaemonError, tell
from edge.diagnosis.broker import check_broker
from edge.diagnosis.doctor import consult
from edge.inference.model_file import write_model
from edge.optics.geometry import Geometry
from edge.settings import read_settings
from edge.tasks.protocol import FitOptions
from edge.tasks.size import TASK
from edge.training.dataset import read_dataset
from edge.training.fitting import fit_model
from tests.rigs.broker import Broker, Subscriber, free_port, wait_until
from tests.rigs.certificates import Certificates
from tests.rigs.console import appliance, logged_in, write_device
from tests.rigs.device import pebbles, running_daemon, save_photos, stored, write_config

BELT = {"belt": "task: size, method: watershed, mm_per_px: 0.5, every: 1h, title: '=1+1<b>'"}


@pytest.fixture
def folder(tmp_path):
    save_photos(tmp_path / "frames", [pebbles()])
    return tmp_path


@pytest.fixture(scope="module")
def sieved_model(tmp_path_factory):
    radii = 10, 14, 18
    photos = save_photos(tmp_path_factory.mktemp("sieved"), [pebbles(0, r) for r in radii])
    rows = "".join(f"{number:03}.png,{radius}\n" for number, radius in enumerate(radii))
    (photos / "labels.csv").write_text(f"file,d50\n{rows}")
    samples = read_dataset(photos, Geometry(mm_per_px=0.5))
    return fit_model(TASK, "watershed", samples, FitOptions(TASK.options()))


@contextmanager
def measuring(config):
    def answers():
        try:
            return tell(config.parent / "data", {"command": "status"})["stations"]["belt"]["status"]
        except (NoDaemonError, KeyError):
            return False

    with running_daemon(config) as process:
        wait_until(answers, 120)
        yield process


def last_of_the_broker(folder, mqtt):
    settings = read_settings(write_config(folder, BELT, f"mqtt: {{{mqtt}}}"))
    return list(check_broker(settings, None))[-1]


def test_a_sound_device_is_safe_to_leave_and_stays_online(folder, perch):
    with Broker(folder / "broker") as broker, Subscriber(broker) as subscriber:
        config = write_config(folder, BELT, f"mqtt: {{url: '{broker.url}'}}")
        with measuring(config):
            doctor = perch("doctor", "--config", config)
            status = perch("status", "--config", config)
            assert all(message["online"] for message in subscriber.wait_for("status"))
    assert doctor.returncode == 0, doctor.stdout
    assert doctor.stdout.endswith("Safe to leave.\n")
    for check in ("camera hall", "model belt", "disk", "DNS", "TLS", "login", "round trip"):
        assert f"ok    {check} " in doctor.stdout
    assert "connected" in status.stdout
    assert "d50_mm=" in status.stdout


def test_each_fault_is_named_with_a_cure(folder):
    stations = {"bin": "task: fill, model: gone.perch, every: 1h"}
    camera = "{driver: folder, path: nowhere}"
    more = f"storage: {{keep_free: 999999GB}}\nmqtt: {{url: 'mqtt://127.0.0.1:{free_port()}'}}"
    findings = consult(write_config(folder, stations, more, camera))
    bad = {finding.check: finding for finding in findings if finding.state == "bad"}
    assert list(bad) == ["daemon", "camera hall", "model bin", "disk", "port"]
    assert all(finding.cure for finding in bad.values())


@pytest.mark.parametrize(
    ("accuracy", "state", "words"),
    [
        ({"d50_error_pct": 5}, "ok", "passes its checks"),
        ({"d50_error_pct": 30}, "bad", "not good enough yet. The d50 was off by 30.0%"),
        ({}, "warn", "has no score"),
    ],
)
def test_a_model_is_graded_as_on_the_console(folder, sieved_model, accuracy, state, words):
    write_model(replace(sieved_model, accuracy=accuracy), folder / "belt.perch")
    config = write_config(folder, {"belt": f"{BELT['belt']}, model: belt.perch"})
    [finding] = (finding for finding in consult(config) if finding.check == "model belt")
    assert finding.state == state
    assert words in finding.text


def test_a_blind_station_and_unapplied_settings_are_not_safe_to_leave(tmp_path, perch):
    save_photos(tmp_path / "frames", [pebbles() // 100])
    config = write_config(tmp_path, BELT)
    with measuring(config):
        config.write_text(config.read_text().replace("1h", "2h"))
        doctor = perch("doctor", "--config", config)
    assert doctor.returncode == 1
    assert "invalid (dark)" in doctor.stdout
    assert "changes that are not applied" in doctor.stdout
    assert doctor.stdout.endswith("NOT safe to leave.\n")


def test_a_server_that_is_down_and_a_silent_arm_are_not_safe_to_leave(folder, perch):
    port = free_port()
    stations = BELT | {"table": "task: sort, mm_per_px: 1, every: 1h"}
    config, _ = write_device(folder, write_config(folder, stations).read_text().partition("\n")[2])
    config.write_text(
        f"{config.read_text()}modbus: {{listen: {port}}}\n"
        f"arm:\n  port: {folder}/unplugged\n  work_area_mm: [[0, 0], [300, 0], [300, 300]]\n"
        "  parts: {station: table, origin_mm: [0, 300]}\n  reject_mm: [200, 50]\n"
    )
    # Only settings that have run before may start without one of their servers.
    with appliance(config):
        pass
    with socket.create_server(("127.0.0.1", port)), appliance(config) as device:
        bad = {finding.check: finding.text for finding in consult(config) if finding.state == "bad"}
        assert (bad["arm"], "in use" in bad["modbus"]) == ("does not answer", True)
        assert "in use" in perch("status", "--config", config).stdout
        with logged_in(device.console.url) as client:
            assert "in use" in client.get("/").text


def test_a_broker_with_a_strange_certificate_fails_at_tls(folder):
    with Broker(folder / "broker", tls=Certificates(folder / "ours")) as broker:
        finding = last_of_the_broker(folder, f"url: '{broker.url}'")
    assert (finding.check, finding.state) == ("TLS", "bad")


@pytest.mark.parametrize(
    ("password", "acl", "expected"),
    [
        ("wrong", None, ("login", "bad")),
        ("right", "user unit\ntopic read #\n", ("round trip", "bad")),
        ("right", None, ("round trip", "ok")),
    ],
)
def test_the_login_and_the_acl_are_tried(folder, password, acl, expected):
    with Broker(folder / "broker", users={"unit": "right"}, acl=acl) as broker:
        mqtt = f"url: '{broker.url}', username: unit, password: {password}"
        finding = last_of_the_broker(folder, mqtt)
    assert (finding.check, finding.state) == expected


def test_the_support_archive_holds_no_secret(folder, perch):
    port = free_port()
    more = (
        f"mqtt: {{url: 'mqtt://127.0.0.1:{port}', username: u, password: s3cret-A}}  # was s3cret-B"
    )
    config = write_config(folder, BELT, more)
    rtsp = f"cameras:\n  yard: {{driver: rtsp, url: 'rtsp://me:s3cret-C@127.0.0.1:{port}/a'}}"
    config.write_text(config.read_text().replace("cameras:", rtsp))
    with measuring(config):
        assert perch("support", "--config", config, "--out", folder / "s.zip").returncode == 0
    with zipfile.ZipFile(folder / "s.zip") as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    assert not [name for name, text in parts.items() if "s3cret" in text]
    assert json.loads(parts["settings.json"])["stations"]["belt"]["mm_per_px"] == 0.5
    assert json.loads(parts["doctor.json"])["safe_to_leave"] is False
    assert json.loads(parts["status.json"])["device"] == "press-3"
    assert list(map(json.loads, parts["records.jsonl"].splitlines())) == stored(folder)


def test_status_fails_without_a_daemon(folder, perch):
    status = perch("status", "--config", write_config(folder, BELT))
    assert status.returncode == 1
    assert "no daemon runs" in status.stderr
