import subprocess
import sys

import pytest

from edge import clock
from edge.clock import Moment
from edge.formats.records import Event
from edge.store import room
from tests.rigs.records import open_store, reading, seqs, stored

DAY_S = 86400


def kept(folder, records):
    return [bool(record["photo"]) and (folder / record["photo"]).exists() for record in records]


def with_photo(store, unix_s, uptime_s=None, boot="b", synced=True):
    moment = Moment(unix_s, synced, boot, unix_s if uptime_s is None else uptime_s)
    return store.commit([reading(moment=moment)], photo=b"j" * 1000)[0]


@pytest.fixture
def leave_free(monkeypatch):
    return lambda size: monkeypatch.setattr(room, "free_bytes", lambda _: size)


def test_a_reading_and_its_events_share_one_photo(tmp_path):
    with open_store(tmp_path) as store:
        first, event = store.commit([reading(), Event("bin", clock.now(), "alarm")], photo=b"jpeg")
    [file] = (tmp_path / "photos" / "bin").iterdir()
    assert tmp_path / first["photo"] == tmp_path / event["photo"] == file
    assert file.read_bytes() == b"jpeg"


def test_a_photo_that_cannot_be_written_costs_no_record(tmp_path):
    (tmp_path / "photos").touch()
    with open_store(tmp_path) as store:
        store.commit([reading()], photo=b"jpeg")
    assert [record["photo"] for record in stored(tmp_path)] == [None]


def test_photos_expire_but_a_technicians_files_stay(tmp_path):
    with open_store(tmp_path) as store:
        records = [with_photo(store, day * DAY_S) for day in (0, 0.5, 2)]
        labelled = (tmp_path / records[0]["photo"]).rename(tmp_path / "photos/bin/half-full.jpg")
        records.append(with_photo(store, 15 * DAY_S))
    assert kept(tmp_path, records) == [False, False, True, True]
    assert labelled.exists()


def test_setting_the_clock_expires_no_photo(tmp_path):
    with open_store(tmp_path) as store:
        records = [with_photo(store, 10), *(with_photo(store, 1.8e9 + s, s) for s in (20, 30))]
    assert kept(tmp_path, records) == [True, True, True]


def test_a_slow_reading_from_a_clock_far_ahead_expires_no_photo(tmp_path):
    with open_store(tmp_path) as store:
        records = [with_photo(store, 1.8e9, 20), with_photo(store, 4e9, 10)]
    assert kept(tmp_path, records) == [True, True]


def test_a_boot_with_a_wrong_clock_expires_no_photo_nor_does_its_correction(tmp_path):
    with open_store(tmp_path) as store:
        records = [with_photo(store, 1.8e9, 10)]
    with open_store(tmp_path) as store:
        ahead_s = 1.8e9 + 400 * DAY_S
        records += [with_photo(store, ahead_s + s, s, "new", synced=False) for s in (5, 6)]
        records += [with_photo(store, 1.8e9 + 100 + s, s, "new") for s in (7, 8)]
    assert kept(tmp_path, records) == [True] * 5


def test_a_clock_that_is_never_synced_expires_photos_by_the_uptime(tmp_path):
    with open_store(tmp_path) as store:
        records = [with_photo(store, 1.8e9, 10, "old", synced=False)]
        records += [with_photo(store, day * DAY_S, synced=False) for day in (0, 13)]
        assert kept(tmp_path, records) == [True, True, True]
        with_photo(store, 15 * DAY_S, synced=False)
    assert kept(tmp_path, records) == [False, False, True]


def test_the_quota_drops_the_oldest_across_restarts_and_wrong_clocks(tmp_path):
    with open_store(tmp_path, photo_quota="3kb") as store:
        records = [with_photo(store, 1.8e9 + n) for n in range(3)]
    with open_store(tmp_path, photo_quota="3kb") as store:
        records += [with_photo(store, n, boot="in 1970") for n in range(2)]
    assert kept(tmp_path, records) == [False, False, True, True, True]


def test_the_record_quota_drops_only_sent_records_and_shrinks_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr(room, "_NEWEST_SPARED", 100)
    with open_store(tmp_path, record_quota="100kb") as store:
        store.commit([reading()] * 1000)
        store.commit([reading()])
        assert store.span().first_seq == 1
        store.volume.mark_sent(900)
        store.commit([reading()])
        assert store.span() == (801, 900, 1002)
    assert (tmp_path / "perch.db").stat().st_size < 150_000


def test_a_disk_that_is_only_short_costs_photos_and_no_recent_record(tmp_path, leave_free):
    with open_store(tmp_path) as store:
        records = [with_photo(store, 1)]
        store.volume.mark_sent(1)
        leave_free(100_000_000)
        records += [with_photo(store, 2), with_photo(store, 3)]
    assert kept(tmp_path, records) == [False, False, False]
    assert stored(tmp_path) == records


def test_a_full_disk_drops_sent_records_then_unsent_ones_and_says_which(tmp_path, leave_free):
    with open_store(tmp_path) as store:
        store.commit([reading()] * 400)
        store.volume.mark_sent(150)
        leave_free(0)
        firsts = []
        while store.span().last_seq < 1200:
            store.commit([reading()] * 10)
            firsts.append(store.span().first_seq)
    assert sorted({1, *firsts})[:4] == [1, 101, 151, 251]
    records = stored(tmp_path)
    assert seqs(records) == list(range(firsts[-1], records[-1]["seq"] + 1))
    last_report = [record for record in records if record["kind"] == "event"][-1]
    assert last_report["event"] == "records_dropped"
    assert last_report["values"] == {"from_seq": 151, "to_seq": firsts[-1] - 1}


def test_measuring_goes_on_while_another_program_fills_a_real_disk(tmp_path, pytestconfig):
    mount = f"mount -t tmpfs -o size=40m none '{tmp_path}'"
    on_small_disk = ["unshare", "--map-root-user", "--mount", "sh", "-c", f'{mount} && "$@"', "-"]
    if subprocess.run([*on_small_disk, "true"], capture_output=True).returncode:
        pytest.skip("this system allows no private mount")
    script = """if True:
        import contextlib, pathlib, sys
        from tests.rigs.records import open_store, reading, stored
        folder = pathlib.Path(sys.argv[1])
        def fill_the_disk():
            with contextlib.suppress(OSError), (folder / "log").open("ab", 0) as log:
                while True:
                    log.write(bytes(65536))
        with open_store(folder, keep_free="0mb") as store:
            store.commit([reading()], photo=bytes(50_000))
        fill_the_disk()
        with open_store(folder, keep_free="0mb") as store:
            for n in range(600):
                [record] = store.commit([reading(values={"a": "x" * 9000})], photo=bytes(50_000))
                if n > 500:
                    fill_the_disk()
            records = stored(folder)
        assert record in records and len(records) > 200
        assert any(record.get("event") == "records_dropped" for record in records)
    """
    command = [*on_small_disk, sys.executable, "-c", script, tmp_path]
    assert subprocess.call(command, cwd=pytestconfig.rootpath) == 0
