from dataclasses import replace

import pytest

from edge import clock
from edge.fleet.backups import retention
from edge.fleet.backups.keeping import BackupFetcher, newest_backup
from edge.fleet.backups.pace import Pace
from edge.fleet.backups.parts import keep_parts, read_part
from edge.fleet.backups.retention import drop_old_backups
from edge.fleet.backups.tables import backups, models, parts
from edge.fleet.unit import Unit
from edge.formats.backups import Backup
from edge.formats.model_zip import sha256
from tests.rigs.fleet import rows

DAY_S = 86400
NOW = 1000 * DAY_S


def back_up(fleet, days_ago, labels, *photos, device="press-3", whole=True):
    """With no `labels`, it has no station."""

    def file(content):
        keep_parts(fleet.engine, [content])
        return {"sha256": sha256(content), "length": len(content)}

    stations = {}
    if labels:
        pictures = {f"labelled/{photo.decode()}.jpg": file(photo) for photo in photos}
        stations["bin"] = {"files": {"labelled/labels.csv": file(labels)}, "pictures": pictures}
    index = Backup(format=1, settings={"day": days_ago}, stations=stations).model_dump_json()
    row = {"device": device, "site": "plant-a", "sha256": file(index.encode())["sha256"]}
    row |= {"time": NOW - days_ago * DAY_S, "stations": len(stations), "has_pictures": whole}
    with fleet.engine.begin() as connection:
        connection.execute(backups.insert(), row)


def left(fleet):
    drop_old_backups(fleet.engine, NOW)
    ages = sorted((NOW - row.time) / DAY_S for row in rows(fleet, backups))
    return ages, {row.content for row in rows(fleet, parts) if not row.content.startswith(b"{")}


def test_old_backups_go_with_the_files_that_only_they_name(fleet):
    for days_ago, labels in ((90, b"first"), (80, b"shared"), (70, b"pushed"), (20, b"recent")):
        back_up(fleet, days_ago, labels, b"photo")
    back_up(fleet, 10, b"newest", b"photo")
    back_up(fleet, 400, b"shared", device="silent")
    keep_parts(fleet.engine, [b"of a backup that was never finished"])
    model = dict.fromkeys(("id", "name", "task", "method", "origin"), "x") | {"accuracy": {}}
    with fleet.engine.begin() as connection:
        listed = [{"sha256": sha256(b"pushed")}]
        connection.execute(models.insert().values(**model, parts=listed, bytes=1, time=1))

    assert left(fleet) == ([10, 20, 400], {b"shared", b"pushed", b"recent", b"newest", b"photo"})


def test_a_wiped_disk_costs_neither_a_labelled_photo_nor_the_newest_whole_backup(fleet):
    back_up(fleet, 99, b"begun", b"one")
    back_up(fleet, 90, b"before the wipe", b"one", b"two")
    back_up(fleet, 80, None)
    back_up(fleet, 70, b"whole")
    back_up(fleet, 60, b"photos to come", whole=False)
    back_up(fleet, 50, None)

    kept = {b"before the wipe", b"one", b"two", b"whole", b"photos to come"}
    assert left(fleet) == ([50, 60, 70, 90], kept)


@pytest.mark.parametrize("days_ago", [(100, 1000), (-365, 100)], ids=["behind", "was ahead"])
def test_the_last_backup_stays_the_newest_whatever_the_fleets_clock(fleet, monkeypatch, days_ago):
    unit, fetcher, moment = Unit("plant-a", "press-3"), BackupFetcher(fleet, Pace()), clock.now()
    for number, days in enumerate(days_ago):
        backup = Backup(format=1, settings={"number": number}, stations={"bin": {}})
        index, then = backup.model_dump_json().encode(), NOW - days * DAY_S
        monkeypatch.setattr(fetcher, "_download", lambda *_, index=index: index)
        monkeypatch.setattr(clock, "now", lambda then=then: replace(moment, unix_s=then))
        fetcher.back_up(unit)

    drop_old_backups(fleet.engine, NOW)
    assert newest_backup(fleet.engine, unit)[1] == backup


def test_no_transaction_waits_while_the_backups_are_read(fleet, monkeypatch):
    """PostgreSQL would end it after a minute, which a large fleet's backups take."""
    waiting = []

    def read(engine, digest):
        waiting.append(engine.pool.checkedout())
        return read_part(engine, digest)

    back_up(fleet, 1, b"labels")
    monkeypatch.setattr(retention, "read_part", read)
    left(fleet)
    assert waiting == [0]
