from dataclasses import replace

import pytest

from edge import clock
from edge.plant.points import describe
from edge.plant.standing import standing_of
from tests.rigs.plant import device_on
from tests.rigs.records import open_store, reading


def served(device):
    standing = standing_of(device, "bin")
    return {point.name: standing.served(point) for point in describe(device.stations)}


def moved(*, unix_s=0, uptime_s=0, **fields):
    now = clock.now()
    return replace(now, unix_s=now.unix_s + unix_s, uptime_s=now.uptime_s + uptime_s, **fields)


def test_a_current_ok_reading_is_served(store, device):
    store.commit([reading(moment=moved(unix_s=-8000, uptime_s=-8000))])
    found = served(device)
    assert (found["good"], found["level_pct"]) == (True, 42)
    assert (found["blind"], found["nearly_full"]) == (False, False)
    assert found["age_s"] == pytest.approx(8000, abs=60)


@pytest.mark.parametrize(
    ("change", "shift", "status"),
    [
        ({"status": "uncertain"}, {}, "uncertain"),
        ({"status": "invalid"}, {}, "invalid"),
        ({"task": "another"}, {}, "none"),
        ({}, {"unix_s": -9001, "uptime_s": -9001}, "stale"),
        ({}, {"unix_s": 5}, "stale"),
        ({}, {"unix_s": -5}, "stale"),
        ({}, {"boot": "earlier"}, "stale"),
    ],
)
def test_no_other_reading_is_served_as_good(store, device, change, shift, status):
    store.commit([reading()])
    store.commit([replace(reading(moment=moved(**shift)), **change)])
    found = served(device)
    assert (found["status"], found["good"]) == (status, False)
    assert found["level_pct"] is found["nearly_full"] is None
    assert found["blind"] == (status in ("none", "stale"))


def test_a_restart_makes_a_reading_stale_and_holds_its_alarm(tmp_path):
    with open_store(tmp_path) as store:
        store.commit([replace(reading(), alarms=("nearly_full",))])
    with open_store(tmp_path) as store:
        found = served(device_on(store, tmp_path))
    assert (found["status"], found["level_pct"], found["nearly_full"]) == ("stale", None, True)


def test_a_triggered_station_needs_no_period(store, tmp_path):
    keys = {"task": "fill", "trigger": "command", "every": None, "valid_for": "10min"}
    device = device_on(store, tmp_path, bin=keys)
    for age_s, status in [(500, "ok"), (700, "stale")]:
        store.commit([reading(moment=moved(unix_s=-age_s, uptime_s=-age_s))])
        assert served(device)["status"] == status
