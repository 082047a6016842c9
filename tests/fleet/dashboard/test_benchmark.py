from benchmarks import fleet_pages
from tests.rigs.fleet import sqlite_url


def test_every_path_of_the_benchmark_answers(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(fleet_pages, "CALLS", 1)
    fleet_pages.run(sqlite_url(tmp_path), devices=20, records=2000, folder=tmp_path)
    assert "sqlite: 20 devices, 2,000 records" in capsys.readouterr().out
