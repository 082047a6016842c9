"""Works out the true time of records that were made before a device's clock was set."""

from collections.abc import Sequence

from sqlalchemy import Connection, func, select

from edge.fleet.collector import bulk
from edge.fleet.collector.messages import Record
from edge.fleet.hours import note_moved
from edge.fleet.tables import UNSYNCED, boots, peaks, records


def correct_times(connection: Connection, new: Sequence[Record]) -> None:
    """Correct those in `new`, and those already stored. A record's body is never touched."""
    placed = [r for r in new if r.data.get("boot") and r.data.get("uptime_s") is not None]
    for record in placed:
        if record.event == "clock_set" and record.clock == "synced":
            _note_boot(connection, record)
    if early := [record for record in placed if record.clock == "unsynced"]:
        rows = bulk.rows_with(connection, select(boots), boots.c.device, (r.device for r in early))
        began = {(row.site, row.device, row.boot): row.began for row in rows}
        for record in early:
            if (start := began.get((record.site, record.device, record.data["boot"]))) is not None:
                record.time, record.clock = start + record.data["uptime_s"], "corrected"


def _note_boot(connection: Connection, event: Record) -> None:
    boot, began = event.data["boot"], event.time - event.data["uptime_s"]
    row = {"boot": boot, "device": event.device, "site": event.site, "began": began}
    bulk.put(connection, boots, [row])
    names = {"device": event.device, "site": event.site}
    early = [records.c[name] == text for name, text in {**names, "boot": boot}.items()]
    early += [UNSYNCED, records.c.uptime_s.is_not(None)]
    # With a plain `min(id)`, the planner could walk through all of the device's records.
    if (first_id := connection.scalar(select(func.min(records.c.id + 0)).where(*early))) is None:
        return
    # These blocks hold the wrong times. They are noted anew.
    connection.execute(peaks.delete().filter_by(**names).where(peaks.c.last_id >= first_id))
    true_time = began + records.c.uptime_s
    note_moved(connection, true_time, *early)
    connection.execute(records.update().where(*early).values(time=true_time, clock="corrected"))
