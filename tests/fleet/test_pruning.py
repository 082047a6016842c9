from click.testing import CliRunner

from edge import clock
from edge.cli.fleet.prune import command
from edge.fleet import pruning, tables
from edge.fleet.api.contexts import spans
from edge.fleet.collector.review import review
from tests.rigs.fleet import collected, count, feed, record, status


def test_only_old_records_go_and_none_is_asked_for_or_stored_again(fleet, db, monkeypatch):
    monkeypatch.setattr(pruning, "_BATCH", 2)
    now = clock.now().unix_s
    old = [record(1, at=1, station="idle"), record(2, at=2, context={"order": "1"})]
    old += [record(3, at=3), record(4, at=4), record(5, at=now)]
    feed(fleet, old)
    with fleet.engine.begin() as connection:
        connection.execute(tables.records.update().values(received_at=now - 3 * 86400))
    feed(fleet, [record(6, at=6), record(7, at=now), status(7)])

    def prune(answer):
        return CliRunner().invoke(command, ["--db", db, "--keep-days", "2"], input=answer)

    assert "Delete 3 records" in prune("n\n").stderr
    assert count(fleet, tables.records) == 7
    assert "3 records are deleted" in prune("y\n").stdout

    feed(fleet, [*old, status(7)])
    review(fleet.engine, {})
    assert [kept["seq"] for kept in collected(fleet)] == [1, 5, 6, 7]
    assert (count(fleet, tables.gaps), count(fleet, spans)) == (0, 0)
