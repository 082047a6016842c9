import csv
import io

import pytest

from edge.fleet.api import history
from edge.fleet.backups.tables import replacements
from edge.fleet.hours import ids_between
from tests.rigs.dashboard import AWKWARD, Sender, every_item
from tests.rigs.fleet import feed, iso, record


def seqs(http, **parameters):
    return [item["seq"] for item in every_item(http, "/api/records", **parameters)]


def test_paging_gives_each_record_once_and_as_it_was_sent(fleet, http):
    sent = [record(seq, station=f"bin-{seq % 2}", unheard_of={"é": [1]}) for seq in range(1, 8)]
    feed(fleet, [*sent, record(device="press-4")])

    assert every_item(http, "/api/records", device="press-3", limit=3) == sent
    assert seqs(http, device="press-3", station="bin-1", limit=2) == [1, 3, 5, 7]
    assert http.get("/api/records?station=bin-0&limit=3").json()["next"] is None
    assert len(http.get("/api/records?device=&station=&limit=&cursor=").json()["items"]) == 8
    assert len(http.get("/api/records?limit=100000").json()["items"]) == 8
    assert http.get("/api/records?device=stranger").json() == {"items": [], "next": None}

    cursor = http.get("/api/records").headers["resume-cursor"]
    feed(fleet, [record(8)])
    assert http.get("/api/records", params={"cursor": cursor}).json()["items"] == [record(8)]


@pytest.mark.parametrize("stride", [2, 1000])
def test_filters_find_all_however_short_each_search_is(fleet, http, monkeypatch, stride):
    monkeypatch.setattr(history, "_STRIDE", stride)
    monkeypatch.setattr(history, "_SEARCH_S", 0)
    press = Sender(fleet)
    for minute in range(9, -1, -1):
        press.read(60 * minute, context={"order": str(minute % 5), "material": AWKWARD})
    press.read(status="invalid").alarm("full").read(ago=-7200).send()
    Sender(fleet, site="plant-b").read(9000).send()

    assert seqs(http, context="order:4") == [1, 6]
    assert seqs(http, context=["order = 4", f"material:{AWKWARD}"], device="press-3") == [1, 6]
    assert seqs(http, context=["order:4", "order:3"]) == seqs(http, context="order:44") == []
    assert [item["seq"] for item in http.get("/api/records?status=invalid").json()["items"]] == [11]
    assert http.get("/api/records?status=uncertain").json() == {"items": [], "next": None}
    assert seqs(http, kind="event") == seqs(http, event="full") == [12]
    assert seqs(http, site="plant-b") == seqs(http, site="plant-b", device="press-3") == [1]
    assert seqs(http, since=iso(press.now - 130), until=iso(press.now - 1)) == [8, 9]
    assert seqs(http, since=iso(press.now + 7000)) == [13]


def test_a_corrected_time_is_added_and_filtered_on(fleet, http):
    early = record(at=5, clock="unsynced", uptime_s=5.0)
    told = {"event": "clock_set", "values": {"step_s": 1.0, "boot_unix_s": 1_700_000_000}}
    feed(fleet, [early])
    feed(fleet, [record(2, at=1_700_000_102, station="device", **told)])

    found = every_item(http, "/api/records", station="left-bin", since=iso(1_700_000_000))
    assert found == [{**early, "corrected_time": iso(1_700_000_005)}]
    assert f"{iso(1_700_000_005)},corrected," in http.get("/api/records.csv").text


def test_a_search_by_time_looks_only_where_its_hours_lie(fleet, http):
    hours = [1, 1, 900, 2, 2, 3, 1, 3]
    for seq, hour in enumerate(hours, 1):
        feed(fleet, [record(seq, at=3600 * hour + seq)])

    with fleet.engine.connect() as connection:
        assert ids_between(connection, 3 * 3600, None) == [[3, 3], [6, 8]]
        assert ids_between(connection, 2 * 3600, 2 * 3600 + 9) == [[4, 5]]
    assert seqs(http, since=iso(3 * 3600), limit=1) == [3, 6, 8]
    assert seqs(http, until=iso(2 * 3600 + 5), limit=2) == [1, 2, 4, 7]


def test_a_spare_has_the_records_of_the_unit_that_it_replaced(fleet, http):
    feed(fleet, [record(1), record(1, site="plant-b"), record(2, device="spare"), record(3)])
    with fleet.engine.begin() as connection:
        names = {"old_site": "plant-a", "old_device": "press-3", "site": "plant-a"}
        connection.execute(replacements.insert().values(**names, device="spare", time=1, who="a"))

    assert seqs(http, device="spare", limit=1) == [1, 2, 3]
    assert seqs(http, device="press-3", site="plant-a") == [1, 3]


def test_a_wrong_parameter_is_named(http):
    for query, said in {
        "limit=0": "limit: ",
        "limit=many": "limit: ",
        "cursor=nonsense": "cursor: give 'next'",
        "cursor=%C3%A9": "cursor: give 'next'",
        "cursor=OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5": "cursor: give 'next'",
        "devise=press-3": "the nearest is 'device'",
        "device=a%00b": "is not a name",
        "event=a%00b": "event: ",
        "since=2027-01-02T07:00:00": "since: Input should have timezone",
        "context=4711": "such as order:4711",
    }.items():
        response = http.get(f"/api/records?{query}")
        assert response.status_code == 400, query
        assert said in response.json()["error"]
    assert http.get("/api/records?since=0001-01-01T00:00:00Z").status_code == 200
    assert http.get("/api/devices?cursor=MQ").status_code == 400


def test_the_export_has_a_column_a_value_and_keeps_text_as_text(fleet, http, monkeypatch):
    monkeypatch.setattr(history, "_STRIDE", 2)
    press = Sender(fleet)
    for level in range(4):
        press.level(level)
    press.read(values={"passing_pct": {"16": 38.5}}, context={"order": AWKWARD}).send(AWKWARD)
    Sender(fleet, "press-4").read().send()

    response = http.get("/api/records.csv?device=press-3")

    rows = list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"))))
    assert [row["level_pct"] for row in rows] == ["0", "1", "2", "3", ""]
    assert rows[4]["passing_pct_16"] == "38.5"
    assert rows[4]["title"] == rows[4]["context_order"] == f"'{AWKWARD}"
    assert response.headers["transfer-encoding"] == "chunked"
