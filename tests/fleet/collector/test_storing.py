import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import select

from edge.fleet import tables
from edge.fleet.collector.aside import MOST_KEPT
from edge.fleet.collector.hooks import Hooks
from edge.fleet.collector.review import review
from edge.fleet.collector.storing import store_records
from edge.mqtt.connection import Message
from tests.rigs.fleet import collected, count, feed, message, record, rows, status, total
from tests.rigs.history import fill

TOPIC = "perch/plant-a/press-3/records/left-bin"
STATUS = "perch/plant-a/press-3/status"


def raw(content, topic=TOPIC):
    payload = content if isinstance(content, bytes) else json.dumps(content).encode()
    return Message(topic, payload, False)


def gaps(fleet):
    review(fleet.engine, {})
    return [(gap.state, gap.from_seq, gap.to_seq) for gap in rows(fleet, tables.gaps)]


def test_a_record_is_stored_once_and_byte_for_byte(fleet):
    odd = {"title": "Späne 🪵 \\u0000 '; --", "n": 1e300, "level_pct": 1e300}
    text = json.dumps(record(values=odd, later="field"), indent=1, ensure_ascii=False)
    feed(fleet, [raw(text.encode()), record()])
    feed(fleet, [record()])
    assert [row.body for row in rows(fleet, tables.records)] == [text]
    assert rows(fleet, tables.stations)[0].value is None
    assert (total(fleet, "records"), total(fleet, "duplicates")) == (1, 2)


def test_another_run_store_or_site_makes_another_record(fleet):
    sent = [record(), record(run="other"), record(store="other"), record(site="plant-b")]
    feed(fleet, sent * 2)
    assert collected(fleet) == sent
    assert [row.site for row in rows(fleet, tables.devices)] == ["plant-a", "plant-b"]


def test_what_is_malformed_is_set_aside_and_stops_no_batch(fleet):
    wrong = [{"seq": seq} for seq in (0, -1, 2**63, 10**400, 1.5, "1", True, None)]
    wrong += [{key: value} for key in record() for value in (["x"], "a\0b") if key != "method"]
    wrong += [{"time": time} for time in ("soon", "2027-01-02T07:00:00", "0001-01-01T00:00:00Z")]
    wrong += [{"device": "press-4"}, {"site": "plant-b"}, {"schema": 2}, {"kind": "event"}]
    wrong += [{"uptime_s": 1e300}, {"alarms": [1]}, {"context": {"a": 1}}, {"run": "\ud800"}]
    wrong += [{"values": {"a": value}} for value in ("\0", float("nan"), "x" * 70_000)]
    wrong += [{"values": json.loads('{"a":' * 40 + "1" + "}" * 40)}]
    bad = [raw({**record(2), **fields}) for fields in wrong]
    bad += map(raw, [b"", b"\0", b"\xff\xfe", b"[]", b"null", b"{}", b"[" * 60_000])
    bad += [raw(record(2), "perch/plant a/\0/records/bin"), raw(status(device="press-4"), STATUS)]
    bad += [raw(content, STATUS) for content in (b"\xff", {}, status(2**70), status(online="yes"))]
    feed(fleet, [record(1), *bad, record(3)])
    assert collected(fleet) == [record(1), record(3)]
    assert total(fleet, "set_aside") == count(fleet, tables.set_aside) == len(bad)
    assert "seq: Input should be a valid integer" in {
        r.reason for r in rows(fleet, tables.set_aside)
    }
    assert [row.device for row in rows(fleet, tables.devices)] == ["press-3"]

    feed(fleet, [raw(b"x" * 5000)] * (MOST_KEPT + 5))
    assert count(fleet, tables.set_aside) == count(fleet, tables.set_aside, size=5000) == MOST_KEPT
    assert total(fleet, "set_aside") == len(bad) + MOST_KEPT + 5
    assert rows(fleet, tables.devices)[0].set_aside > MOST_KEPT


def test_a_part_that_fails_on_one_record_costs_nothing_else(fleet):
    def hook(connection, records):
        for each in records:
            name = None if each.data["seq"] == 3 else f"seen {each.data['seq']}"
            connection.execute(tables.counters.insert(), {"name": name})

    store_records(fleet.engine, Hooks([hook]), [message(record(seq)) for seq in range(1, 6)])
    assert count(fleet, tables.records) == 5
    assert [r.name[-1] for r in rows(fleet, tables.counters) if "seen" in r.name] == list("1245")


def test_early_times_are_corrected_in_either_order_and_bodies_are_not(fleet):
    early = [record(seq, at=seq, clock="unsynced") for seq in (1, 2)]
    others = [record(9, at=9, clock="unsynced", boot="other"), {**early[0], "site": "plant-b"}]
    feed(fleet, [early[0], *others])
    feed(fleet, [record(3, at=1_798_000_003, event="clock_set", station="device")])
    feed(fleet, [early[1]])
    assert [(row.clock, row.time) for row in rows(fleet, tables.records)] == [
        ("corrected", 1_798_000_001),
        ("unsynced", 9),
        ("unsynced", 1),
        ("synced", 1_798_000_003),
        ("corrected", 1_798_000_002),
    ]
    assert collected(fleet, clock="corrected") == early


def test_a_station_shows_its_newest_reading_whatever_the_order(fleet):
    def newest():
        (row,) = rows(fleet, tables.stations)
        return row.run, row.seq, row.status, row.value

    filling = {"level_pct": 60, "time_to_full_h": 2}
    feed(fleet, [record(50, at=1000, values=filling), record(49, at=2000)])
    feed(fleet, [record(51, at=1100, status="invalid", values={}), record(5, at=10, run="old")])
    assert newest() == ("c41d", 51, "invalid", 60)
    assert rows(fleet, tables.stations)[0].full_at == 1000 + 7200
    feed(fleet, [status(run="restored"), record(20, at=5, run="restored", clock="unsynced")])
    feed(fleet, [record(52, at=1200)])
    assert newest() == ("restored", 20, "ok", 42)


def test_a_last_will_keeps_the_status_and_a_retained_one_is_no_sign_of_life(fleet):
    sent = status(7)
    feed(fleet, [sent, raw({"online": False}, STATUS), raw(b"", STATUS)])
    (before,) = rows(fleet, tables.devices)
    assert (before.online, before.sent_seq, json.loads(before.status)) == (False, 7, sent)
    feed(fleet, [message(sent, retained=True)])
    assert rows(fleet, tables.devices) == [before]


def test_a_farewell_with_no_stations_erases_none_and_still_shows_the_tail(fleet):
    running = status(1, stations={"left-bin": {}})
    feed(fleet, [record(1), running])
    feed(fleet, [status(3, online=False, stations={})])
    assert [(d.online, json.loads(d.status)) for d in rows(fleet, tables.devices)] == [
        (False, running)
    ]
    assert gaps(fleet) == [("missing", 2, 3)]


def test_gaps_are_found_inside_and_at_the_tail_and_close_again(fleet):
    feed(fleet, [record(5), record(8), status(10, first_seq=3, last_seq=99)])
    assert sorted(gaps(fleet)) == [
        ("lost", 1, 2),
        ("missing", 3, 4),
        ("missing", 6, 7),
        ("missing", 9, 10),
    ]
    assert [(row.missing, row.lost) for row in rows(fleet, tables.devices)] == [(6, 2)]
    feed(fleet, [record(seq) for seq in range(2, 11)])
    assert gaps(fleet) == [("lost", 1, 1)]
    assert [(row.missing, row.lost) for row in rows(fleet, tables.devices)] == [(0, 1)]


def test_the_tail_of_a_former_store_is_a_gap(fleet):
    feed(fleet, [record(1, store="in-memory"), status(former={"in-memory": 3})])
    assert gaps(fleet) == [("missing", 2, 3)]


def renaming(seq, old_device, **fields):
    values = {"old_site": "plant-a", "old_device": old_device}
    return record(seq, run="new", event="renamed", values=values, **fields)


def test_a_renamed_device_delivers_its_backlog_and_nothing_twice(fleet):
    old = [record(seq, device="spare") for seq in (1, 2, 3, 9)]
    feed(fleet, [old[0], raw(old[1])])
    feed(fleet, [renaming(4, "spare"), *map(raw, old)])
    assert [r["seq"] for r in collected(fleet, device="press-3")] == [4, 2, 3]
    assert total(fleet, "set_aside") == 2
    assert "missing" not in {state for state, _, _ in gaps(fleet)}


def test_no_device_speaks_for_another_by_claiming_its_name(fleet):
    feed(fleet, [record(device="victim", store="its-own")])
    feed(fleet, [renaming(9, "victim"), raw(record(2, device="victim"))])
    assert (count(fleet, tables.records), total(fleet, "set_aside")) == (2, 1)


def test_paging_by_id_skips_nothing_while_several_write(fleet):
    def write(device):
        for seq in range(1, 16):
            feed(fleet, [record(seq, device=device), record(seq, device="shared")])

    seen = [0]
    with ThreadPoolExecutor() as pool:
        writers, finished = [pool.submit(write, name) for name in "abc"], False
        while not finished:
            finished = all(writer.done() for writer in writers)
            with fleet.engine.connect() as connection:
                ids = tables.records.c.id
                seen += connection.scalars(select(ids).where(ids > seen[-1]).order_by(ids))
    assert [writer.result() for writer in writers] == [None] * 3
    assert len(seen) - 1 == count(fleet, tables.records) == 60


@pytest.mark.parametrize("db", ["sqlite"], indirect=True)
def test_the_filler_leaves_what_a_collector_would(fleet):
    fill(fleet, 20, 1000)
    assert (count(fleet, tables.records), count(fleet, tables.stations)) == (1000, 20)
    assert gaps(fleet) == []
