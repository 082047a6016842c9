import sqlite3
from contextlib import closing

import pytest

from edge.errors import PerchError
from edge.store import database
from tests.rigs.records import open_store, reading, stored


def run_sql(folder, script):
    with closing(sqlite3.connect(folder / "perch.db")) as connection:
        connection.executescript(script)


def test_an_older_database_is_migrated_whole_or_not_at_all(tmp_path, monkeypatch):
    with open_store(tmp_path) as store:
        made = store.commit([reading()], state=("bin", {"n": 1}))
    released, step = database.MIGRATIONS, "CREATE TABLE notes (note TEXT)"
    failing = f"{step}; INSERT INTO records SELECT * FROM records"
    monkeypatch.setattr(database, "MIGRATIONS", [*released, failing])
    with open_store(tmp_path) as store:
        assert not store.origin.durable
    monkeypatch.setattr(database, "MIGRATIONS", [*released, step])
    for _ in range(2):
        with open_store(tmp_path) as store:
            assert (stored(tmp_path), store.state("bin")) == (made, {"n": 1})
    run_sql(tmp_path, "SELECT note FROM notes")


def test_a_database_of_the_first_release_opens_whole(tmp_path, request):
    run_sql(tmp_path, request.path.with_name("version_1.sql").read_text())
    with open_store(tmp_path) as store:
        assert store.span() == (1, 1, 2)
        assert store.state("bin") == {"n": 1}
        assert store.latest()["bin"]["values"]["level_pct"] == 42
        store.commit([reading()])
    assert [(r["store"], r["seq"]) for r in stored(tmp_path)] == [
        ("7f3c9a1e", n) for n in (1, 2, 3)
    ]


@pytest.mark.parametrize("use", [open_store, stored])
def test_a_newer_file_is_refused_untouched(tmp_path, use):
    run_sql(tmp_path, "PRAGMA journal_mode = WAL; PRAGMA user_version = 99")
    before = (tmp_path / "perch.db").read_bytes()
    with pytest.raises(PerchError, match="upgrade Perch"):
        use(tmp_path)
    assert (tmp_path / "perch.db").read_bytes() == before
