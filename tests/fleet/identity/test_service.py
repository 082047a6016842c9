"""A unit's first day, by the real commands: token, provisioning, doctor and collection."""

import json

from edge.formats.enrolment import Login
from tests.rigs.broker import free_port, wait_until
from tests.rigs.device import pebbles, save_photos, write_config
from tests.rigs.enrolled import EnrolledFleet
from tests.rigs.fleet import collected, fleet_process, opened_fleet


def test_the_service_enrols_a_unit_and_collects_its_records(perch, tmp_path):
    save_photos(tmp_path / "frames", [pebbles()])
    config = write_config(tmp_path, {"bin": "task: fill, every: 1s"})
    with EnrolledFleet(tmp_path) as fleet, fleet_process(tmp_path, "--home", fleet.home.folder):
        wait_until(lambda: "units enrol and renew" in (tmp_path / "fleet.log").read_text())
        (token,) = fleet.authority.tokens([Login("plant-a", "press-3")], 600)
        flags = ["--token", token, "--listen", f"127.0.0.1:{free_port()}"]
        result = perch("provision", "--config", config, *flags)
        assert result.returncode == 0, result.stderr
        assert perch("run", "--config", config, "--cycles", 1).returncode == 0
        with opened_fleet(fleet.home.db) as stored:
            assert wait_until(lambda: collected(stored, station="bin"))[0]["device"] == "press-3"
        findings = json.loads(perch("doctor", "--config", config, "--json").stdout)["findings"]
        states = {finding["check"]: finding["state"] for finding in findings}
        assert [states[check] for check in ("TLS", "login", "round trip")] == ["ok"] * 3
