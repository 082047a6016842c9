import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from edge.store import room
from tests.rigs.device import write_config
from tests.rigs.records import open_store, reading, seqs, stored, zero_page


@pytest.fixture
def folder(tmp_path):
    with open_store(tmp_path / "data") as store:
        store.commit([reading()] * 600, state=("bin", {"n": 1}), photo=b"jpeg")
    return tmp_path / "data"


def named_as_lost(records):
    ranges = [r["values"] for r in records if r.get("event") == "records_unreadable"]
    return [seq for lost in ranges for seq in range(lost["from_seq"], lost["to_seq"] + 1)]


def drain(store):
    seq = 0
    while rows := store.volume.page(seq + 1, 2**62):
        seq = rows[-1][0]
    store.report()


def test_records_prints_all_but_the_damaged_page_and_names_that(perch, folder):
    before = (folder / "perch.db").read_bytes()
    zero_page(folder, '"seq":100,')
    after = (folder / "perch.db").read_bytes()
    left = [seq for seq in range(1, 601) if f'"seq":{seq},'.encode() in after]
    lost = sorted({*range(1, 601)} - {*left})
    assert after != before
    config = write_config(folder.parent, {"bin": "task: fill, every: 1h"})
    result = perch("records", "--config", config, "--json")
    assert seqs(map(json.loads, result.stdout.splitlines())) == left
    assert f"records {lost[0]} to {lost[-1]} are lost" in result.stderr


def test_any_page_but_the_stores_own_can_be_lost_and_each_record_is_accounted_for(folder, tmp_path):
    content = (folder / "perch.db").read_bytes()
    # The first three hold the schema, the map of pages and the store's numbering.
    starts = range(3 * 4096, len(content), 4096)
    for start in [*starts[:10], *starts[-2:]]:
        damaged = tmp_path / str(start)
        damaged.mkdir()
        (damaged / "perch.db").write_bytes(content[:start] + bytes(4096) + content[start + 4096 :])
        with open_store(damaged) as store:
            [new] = store.commit([reading()], state=("bin", store.state("bin")), photo=b"jpeg")
            drain(store)
        records = stored(damaged)
        assert new in records
        assert sorted(seqs(records) + named_as_lost(records)) == [*range(1, records[-1]["seq"] + 1)]
        shutil.rmtree(damaged)


def test_damage_inside_a_long_record_costs_that_record(folder):
    with open_store(folder) as store:
        store.commit([reading(values={"text": "x" * 9000 + "the end"}), reading()])
    zero_page(folder, "the end")
    with open_store(folder) as store:
        drain(store)
    assert named_as_lost(stored(folder)) == [601]


def test_the_quota_gets_past_a_damaged_page_and_leaves_a_sound_file(folder, monkeypatch):
    monkeypatch.setattr(room, "_NEWEST_SPARED", 100)
    zero_page(folder, '"seq":100,')
    with open_store(folder, record_quota="1kb") as store:
        store.volume.mark_sent(600)
        store.commit([reading()])
        assert (store.span().first_seq, store.state("bin")) == (501, {"n": 1})
    with closing(sqlite3.connect(folder / "perch.db")) as database:
        checks = ("integrity_check", "journal_mode", "auto_vacuum")
        assert [database.execute(f"PRAGMA {c}").fetchone()[0] for c in checks] == ["ok", "wal", 2]


def test_damage_near_the_oldest_record_is_found_after_many_were_dropped(folder):
    with closing(sqlite3.connect(folder / "perch.db")) as database:
        database.executescript(
            "UPDATE records SET seq = seq + 1e9; UPDATE store SET last_seq = last_seq + 1e9; VACUUM"
        )
    zero_page(folder, '"seq":100,')
    assert 585 < len(stored(folder)) < 600
