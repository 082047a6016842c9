"""Works out the true time of records that were made before a device's clock was set."""

from collections.abc import Sequence

from sqlalchemy import Connection, literal_column, select

from edge.fleet.collector import bulk
from edge.fleet.collector.messages import Record
from edge.fleet.tables import boots, records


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
    # Spelt out, so that both databases see that the partial index fits.
    unsynced = records.c.clock == literal_column("'unsynced'")
    connection.execute(
        records.update()
        .where(unsynced, records.c.device == event.device, records.c.site == event.site)
        .where(records.c.boot == boot, records.c.uptime_s.is_not(None))
        .values(time=began + records.c.uptime_s, clock="corrected")
    )
