"""The recipes are taken from their page, so that what is printed there is what runs."""

import json
import math
import re
import shutil
from pathlib import Path

from edge.control import tell
from tests.rigs.broker import wait_until
from tests.rigs.device import pebbles, running_daemon, save_photos, stored, write_config
from tests.rigs.plant import read_floats, run_tool, with_lump

PAGE = (Path(__file__).parents[2] / "docs" / "recipes.md").read_text()
TO_PYTHON = {" = ": " == ", ":=": "=", "AND": "and", "OR": "or", "NOT": "not"}


def listing(holding):
    return next(code for code in re.findall(r"```\w+\n(.*?)```", PAGE, re.S) if holding in code)


class Plc:
    def __init__(self):
        self.program = listing("Trip :=")
        for word, python in TO_PYTHON.items():
            self.program = self.program.replace(word, python)
        self.tags = {"Silence": 3.0, "Trip": True, "LastBeat": 0.0, "ScanS": 0.1}

    def scan(self, **inputs):
        self.tags |= {"Reset": False, **inputs}
        exec(self.program, {"SEL": lambda pick, *choices: choices[pick]}, self.tags)
        return self.tags["Trip"]


def test_the_interlock_trips_on_a_lump_on_blindness_and_on_silence(perch, tmp_path, port):
    def show(number, readings=1, **inputs):
        shutil.copy(photos / f"{number:03}.png", tmp_path / "frames" / "now.png")
        for _ in range(readings):
            tell(tmp_path / "data", {"command": "trigger", "station": "belt"})
        floats = read_floats(port, 0, 62)
        # However slow the machine, the PLC sees a beat between two of these scans.
        plc.tags["LastBeat"] = -1
        return plc.scan(**{row["name"]: floats.get(row["address"]) for row in rows}, **inputs)

    belts = [pebbles(), with_lump(), pebbles(2, 11), pebbles(3, 17)]
    photos = save_photos(tmp_path / "photos", belts)
    (photos / "004.png").write_bytes(b"no photo")
    (tmp_path / "frames").mkdir()
    shutil.copy(photos / "000.png", tmp_path / "frames" / "now.png")
    keys = "task: size, method: watershed, mm_per_px: 1, oversize_mm: 70, belt_speed_m_s: 100"
    config = write_config(tmp_path, {"belt": f"{keys}, every: 1h"}, f"modbus: {{listen: {port}}}\n")
    rows = [*map(json.loads, perch("registers", "--config", config, "--json").stdout.splitlines())]
    plc = Plc()
    with running_daemon(config):
        wait_until(lambda: stored(tmp_path), 120)
        assert not show(2, Reset=True)
        assert plc.tags["Warn"]
        assert plc.tags["seen_pct"] < 95
        assert show(1, Reset=True)
        assert plc.tags["oversize"] == 1
        assert show(3)
        assert not show(0, Reset=True)
        assert not show(4)
        assert show(4, readings=2, Reset=True)
        assert not show(2, readings=2, Reset=True)
    # With the daemon gone, a PLC's inputs keep their last values.
    assert [plc.scan(seen_pct=100) for _ in range(31)][28::2] == [False, True]
    assert not plc.tags["Warn"]


def test_the_interlock_trips_once_its_station_is_removed():
    plc, inputs = Plc(), ("heartbeat", "good", "blind", "oversize", "seen_pct", "belt_stopped")
    assert not plc.scan(**dict(zip(inputs, (1, 1, 0, 0, 100, 0), strict=True)), Reset=True)
    assert plc.scan(**dict.fromkeys(inputs, math.nan), Reset=True)


def test_the_alert_rules_fire(tmp_path):
    series = {
        "PerchAlarm": ('perch_alarm{name="blind"}', "1x70", {"name": "blind"}),
        "PerchDown": ('up{job="perch"}', "0x70", {"job": "perch"}),
        "PerchBacklog": ("perch_records_unsent", "0+50x70", {}),
        "PerchInMemory": ("perch_store_durable", "0x70", {}),
        "PerchDiskShort": ("perch_disk_short", "1x70", {}),
        "PerchSettingsRefused": ("perch_settings_problem", "1x70", {}),
    }
    case = {
        "interval": "1m",
        "input_series": [{"series": name, "values": values} for name, values, _ in series.values()],
        "alert_rule_test": [
            {"eval_time": "70m", "alertname": alert, "exp_alerts": [{"exp_labels": labels}]}
            for alert, (_, _, labels) in series.items()
        ],
    }
    (tmp_path / "rules.yml").write_text(listing("groups:"))
    (tmp_path / "test.yml").write_text(json.dumps({"rule_files": ["rules.yml"], "tests": [case]}))
    result = run_tool("promtool", "test", "rules", tmp_path / "test.yml")
    assert result.returncode == 0, result.stdout + result.stderr
