import sqlite3
from contextlib import closing
from threading import Event

import pytest
from sqlalchemy import inspect

from edge.errors import InputError, PerchError
from edge.fleet import database, tables
from edge.fleet.database import about, open_database
from tests.rigs.broker import Broker, free_port
from tests.rigs.fleet import collected, feed, opened_fleet, record, rows, running_fleet, sqlite_url


def test_a_database_of_version_1_is_migrated_and_a_newer_one_refused(db, monkeypatch):
    def indexes(fleet):
        return {index["name"] for index in inspect(fleet.engine).get_indexes("records")}

    sent = [record(1, at=-1), record(2, at=7199, status="invalid"), record(3, at=-3600)]
    with opened_fleet(db) as fleet:
        feed(fleet, sent)
        fresh, hours = indexes(fleet), rows(fleet, tables.hours)
        with fleet.engine.begin() as connection:
            connection.exec_driver_sql("DROP INDEX records_not_ok")
            connection.exec_driver_sql("DROP TABLE peaks")
            connection.exec_driver_sql("ALTER TABLE record_hours DROP COLUMN last_id")
            connection.execute(about.update().values(version=1))
    for _ in range(2):
        with opened_fleet(db) as fleet:
            assert (rows(fleet, about)[0].version, indexes(fleet)) == (3, fresh)
            assert rows(fleet, tables.hours) == hours
            assert (collected(fleet), rows(fleet, tables.peaks)) == (sent, [])
    monkeypatch.setattr(database, "MIGRATIONS", [])
    with pytest.raises(PerchError, match=r"newer Perch .*version 3.*upgrade"):
        open_database(db)


def test_a_migration_that_fails_changes_nothing(db, monkeypatch):
    with opened_fleet(db) as fleet:
        feed(fleet, [record()])
        before = rows(fleet, about)
        steps = [*database.MIGRATIONS, ("DROP TABLE records", "NONSENSE")]
        monkeypatch.setattr(database, "MIGRATIONS", steps)
        with pytest.raises(PerchError, match="cannot be opened"):
            open_database(db)
        assert (rows(fleet, about), collected(fleet)) == (before, [record()])


def test_a_database_is_not_migrated_under_a_running_service(db, tmp_path, monkeypatch):
    leading = Event()
    monkeypatch.setattr("edge.fleet.peaks.duty", lambda *_: leading.set())
    with Broker(tmp_path / "broker") as broker, running_fleet(db, broker) as (fleet, _):
        assert leading.wait(60)
        before = rows(fleet, about)
        monkeypatch.setattr(database, "MIGRATIONS", [*database.MIGRATIONS, ("SELECT 1",)])
        with pytest.raises(PerchError, match="an older 'perch fleet serve' is using it"):
            open_database(db)
        assert rows(fleet, about) == before


def test_another_programs_database_is_left_alone(tmp_path):
    with closing(sqlite3.connect(tmp_path / "fleet.db")) as other:
        other.execute("CREATE TABLE records (seq)")
    before = (tmp_path / "fleet.db").read_bytes()
    with pytest.raises(InputError, match="is no fleet database"):
        open_database(sqlite_url(tmp_path))
    assert (tmp_path / "fleet.db").read_bytes() == before


@pytest.mark.parametrize(
    "url", ["fleet.db", "sqlite://", "mysql://u:secret@localhost/x", "sqlite:////no/such/fleet.db"]
)
def test_a_wrong_url_is_explained(url):
    with pytest.raises(InputError, match="--db") as refusal:
        open_database(url)
    assert "secret" not in str(refusal.value)


def test_a_server_that_is_away_is_named_without_the_password():
    with pytest.raises(PerchError, match="cannot be opened") as refusal:
        open_database(f"postgresql://perch:secret@127.0.0.1:{free_port()}/fleet")
    assert "secret" not in str(refusal.value)
