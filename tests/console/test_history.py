import csv
import io
from dataclasses import replace

import pytest

from edge import clock
from edge.console.history import MOST_POINTS, history_of, unix_s
from edge.console.standing import points_of, standing_of
from tests.rigs.broker import wait_until
from tests.rigs.console import BIN, FOLDER_CAMERA
from tests.rigs.records import open_store, reading

NOW = replace(clock.now(), unix_s=1.8e9)


def at(minutes_ago, station="bin", **keys):
    return reading(station, replace(NOW, unix_s=NOW.unix_s - 60 * minutes_ago), **keys)


def test_a_trend_spans_its_period_whatever_else_the_store_holds(start):
    in_1970 = range(700, 400, -1)
    device, _ = start()
    minutes = (NOW.unix_s / 60 if m in in_1970 else m for m in range(3000, -1, -1))
    device.store.commit([at(m, station) for m in minutes for station in ("bin", "other")])
    newest = device.store.latest()["bin"]
    with history_of(device, "bin") as history:
        hour, day = history.trend(newest, 3600), history.trend(newest, 86400)
        [first] = history.up_to(history.first_seq(newest, 86400), 1)
    assert [(NOW.unix_s - unix_s(each)) / 60 for each in hour] == list(range(60, -1, -1))
    assert NOW.unix_s - unix_s(first) == 86400
    assert MOST_POINTS / 2 < len(day) <= MOST_POINTS
    assert (unix_s(day[-1]) - unix_s(day[0])) == pytest.approx(86400, rel=0.01)
    assert {each["station"] for each in day} == {"bin"}


def test_a_line_leaves_out_doubtful_readings_and_bridges_no_outage(tmp_path):
    with open_store(tmp_path) as store:
        records = store.commit([at(64), at(63), at(62, status="uncertain"), at(61), at(1), at(0)])
    assert [y for _, y in points_of(records, "level_pct")] == [42, 42, None, 42, None, 42, 42]


def test_the_export_holds_the_stations_period(start):
    device, client = start(FOLDER_CAMERA + BIN)
    device.store.commit([at(m, station) for m in (90, 50, 0) for station in ("bin", "other")])

    def exported(query):
        text = client.get(f"/records.csv?{query}").content.decode("utf-8-sig")
        return [row["seq"] for row in csv.DictReader(io.StringIO(text)) if row["kind"] == "reading"]

    assert exported("station=bin&period=hour") == ["3", "5"]
    assert len(exported("")) == 6
    page = client.get("/stations/bin?period=day&up_to=3").text.partition("<table")[2]
    assert ('href="/records/3"' in page, 'href="/records/5"' in page) == (True, False)


def test_an_old_reading_does_not_pass_for_the_present(start):
    device, _ = start(FOLDER_CAMERA + BIN.replace("trigger: command", "every: 1h"))
    wait_until(lambda: device.station("bin").last_seen)
    fresh = replace(standing_of(device, "bin"), needs_teaching=False)
    assert fresh.badge == ("invalid", "invalid")
    old = fresh.newest | {"uptime_s": fresh.newest["uptime_s"] - 3 * 3600}
    assert replace(fresh, newest=old).badge == ("warn", "out of date")
    device.change_settings({("stations", "bin", "trigger"): "command"})
    assert standing_of(device, "bin").is_stale
    device.obey({"command": "trigger", "station": "bin"})
    assert not standing_of(device, "bin").is_stale


def test_the_pages_work_and_warn_while_the_disk_takes_nothing(start, tmp_path):
    (tmp_path / "data/perch.db").mkdir()
    _, client = start(FOLDER_CAMERA + BIN)
    client.post("/stations/bin/tell/trigger")
    for path in ("/", "/stations/bin", "/health"):
        assert "held in memory" in client.get(path).raise_for_status().text
