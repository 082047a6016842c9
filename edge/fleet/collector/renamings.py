"""Lets a renamed device deliver the records that it made under its old name."""

from collections.abc import Sequence

from sqlalchemy import Connection, select

from edge.fleet.collector import bulk, ledger, ranges
from edge.fleet.collector.messages import Record, Rejected, sender
from edge.fleet.tables import renamings


def sort_out(
    connection: Connection, records: Sequence[Record]
) -> tuple[list[Record], list[Rejected]]:
    """The records that belong to the device of their topic, and the others."""
    strangers = []
    for record in records:
        if record.data["device"] != record.device or record.data["site"] != record.site:
            strangers.append(record)
        elif record.event == "renamed":
            _note(connection, record)
    if not strangers:
        return list(records), []
    names = (record.device for record in strangers)
    query = select(renamings).order_by(renamings.c.seq)
    until = {
        (row.site, row.device, row.store, row.old_site, row.old_device): row.seq
        for row in bulk.rows_with(connection, query, renamings.c.device, names)
    }
    wrong = {
        id(r): Rejected(r.message, "its device or site differs from its topic")
        for r in strangers
        if r.data["seq"]
        >= until.get((r.site, r.device, r.data["store"], r.data["site"], r.data["device"]), 0)
    }
    return [record for record in records if id(record) not in wrong], list(wrong.values())


def _note(connection: Connection, event: Record) -> None:
    values, store, seq = event.data.get("values") or {}, event.data["store"], event.data["seq"]
    names = [values.get("old_site"), values.get("old_device")]
    if (old := sender(f"perch/{names[0]}/{names[1]}/")) is None or list(old) != names:
        return
    known = ledger.of_devices(connection, {old})
    earlier = [run for run in known if run.store == store]
    if known and not earlier:
        # That name is another device's, for which this one may not speak.
        return
    row = {"device": event.device, "site": event.site, "store": store, "seq": seq}
    bulk.put(connection, renamings, [{**row, "old_site": old.site, "old_device": old.device}])
    # What is stored under the old name must not be fetched and stored again.
    before = [run for run in earlier if run.held and run.head < seq]
    heirs = ledger.load(connection, [(event.site, event.device, store, run.run) for run in before])
    for run in before:
        heir = heirs[event.site, event.device, store, run.run]
        heir.held = ranges.union(heir.held + ranges.within(run.held, [[1, seq - 1]]))
        heir.start = run.start
    ledger.save(connection, heirs.values())
