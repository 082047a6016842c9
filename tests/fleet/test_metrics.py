import subprocess
import sys
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from edge.fleet import metrics
from tests.rigs.dashboard import AWKWARD, Sender, site_of


@pytest.fixture
def http(fleet):
    with site_of(fleet) as client:
        yield client


def scrape(http, path):
    """Each sample's number, by its name and its labels' texts."""
    text = http.get(path).raise_for_status().text
    promtool = [Path(sys.executable).with_name("promtool"), "check", "metrics"]
    checked = subprocess.run(promtool, input=text, capture_output=True, text=True, check=False)
    assert checked.returncode == 0, checked.stderr
    samples = (s for family in text_string_to_metric_families(text) for s in family.samples)
    return {(sample.name, *sample.labels.values()): sample.value for sample in samples}


def test_the_fleet_gives_totals_concerns_and_current_main_values(fleet, http):
    Sender(fleet).level(42, alarms=[AWKWARD]).send(last_seq=5)
    Sender(fleet, "gone").level(77).send(online=False)

    found = scrape(http, "/metrics")

    press, gone = ("plant-a", "press-3", "left-bin"), ("plant-a", "gone", "left-bin")
    assert found["perch_fleet_records_total",] == found["perch_fleet_units",] == 2
    assert found["perch_fleet_records_unsent",] == 5
    assert found["perch_fleet_units_concerned", "offline"] == 1
    assert found[("perch_unit_online", *gone[:2])] == found[("perch_reading_good", *gone)] == 0
    assert found[("perch_alarm", *press, AWKWARD)] == 1
    values = {key[1:]: value for key, value in found.items() if key[0] == "perch_value"}
    assert values == {(*press, "level_pct", "%"): 42}


def test_a_site_gives_every_value_with_its_unit(fleet, http, monkeypatch):
    spec = {"name": "passing_pct", "type": "object", "unit": "%"}
    values = {"passing_pct": {"16": 38.5, "8": None}, "feed": f"{AWKWARD}\n", "boxes": [1, 2]}
    press = Sender(fleet).read(event="described", values={"task": "fill", "values": [spec]})
    press.read(values=values).read(station="other", status="uncertain").send()

    found = scrape(http, "/metrics?site=plant-a")

    assert {key[4:]: n for key, n in found.items() if key[0] in ("perch_value", "perch_text")} == {
        ("passing_pct", "%", "16"): 38.5,
        ("feed", f"{AWKWARD}\n"): 1,
        ("boxes",): 2,
    }
    monkeypatch.setattr(metrics, "_MOST_IN_FULL", 1)
    assert "over 1 stations" in http.get("/metrics?site=plant-a").json()["error"]
