"""Brings the table of gaps up to date, for the devices where something has changed."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, Engine, bindparam, select

from edge import clock
from edge.fleet.collector import bulk, ledger
from edge.fleet.collector.gaps import Gap, History, find_gaps
from edge.fleet.collector.messages import MAX_SEQ
from edge.fleet.database import writing
from edge.fleet.tables import devices, gaps, unchecked
from edge.fleet.unit import Unit

_DEVICES_AT_ONCE = 2000
_UNIT: dict[str, Any] = {name: bindparam(name) for name in Unit._fields}


def reopen(engine: Engine) -> None:
    """Have the next reviews cover every device with an open gap."""
    with writing(engine) as connection:
        query = select(gaps.c.site, gaps.c.device).where(gaps.c.state != "lost").distinct()
        bulk.put(connection, unchecked, [row._asdict() for row in connection.execute(query)])


def review(engine: Engine, verdicts: Mapping[Unit, Sequence[Gap]]) -> dict[Unit, History]:
    """A verdict is a lost gap, or a doubt that has been settled."""
    with engine.connect() as connection:
        query = select(unchecked.c.site, unchecked.c.device).limit(_DEVICES_AT_ONCE)
        units = {Unit(*row) for row in connection.execute(query)} | verdicts.keys()
    if not units:
        return {}
    with writing(engine) as connection:
        now, histories, changed = clock.now().unix_s, _load(connection, units), {}
        for unit, history in histories.items():
            _note_starts(connection, history, verdicts.get(unit, ()))
            found = find_gaps(history, verdicts.get(unit, ()), now)
            if set(found) != set(history.gaps):
                changed[unit] = found
            history.gaps = found
        _save(connection, changed)
        connection.execute(unchecked.delete().filter_by(**_UNIT), [u._asdict() for u in units])
    return histories


def _load(connection: Connection, units: set[Unit]) -> dict[Unit, History]:
    names, histories = [unit.device for unit in units], {unit: History() for unit in units}
    query = select(*devices.c["site", "device", "online", "store", "run", "first_seq"])
    for site, device, *status in bulk.rows_with(connection, query, devices.c.device, names):
        if (site, device) in units:
            histories[Unit(site, device)] = History(*status)
    for run in ledger.of_devices(connection, units):
        histories[Unit(run.site, run.device)].runs.append(run)
    query = select(gaps.c.site, gaps.c.device, *gaps.c[Gap._fields])
    for site, device, *gap in bulk.rows_with(connection, query, gaps.c.device, names):
        if (site, device) in units:
            histories[Unit(site, device)].gaps.append(Gap(*gap))
    return histories


def _note_starts(connection: Connection, history: History, verdicts: Sequence[Gap]) -> None:
    starts = {(gap.store, gap.run): gap.to_seq + 1 for gap in verdicts if gap.state == "doubt"}
    settled = [run for run in history.runs if (run.store, run.run) in starts]
    for run in settled:
        run.start = starts[run.store, run.run]
    ledger.save(connection, settled)


def _save(connection: Connection, changed: Mapping[Unit, list[Gap]]) -> None:
    if not changed:
        return
    connection.execute(gaps.delete().filter_by(**_UNIT), [unit._asdict() for unit in changed])
    rows = [unit._asdict() | gap._asdict() for unit, found in changed.items() for gap in found]
    bulk.put(connection, gaps, rows)
    totals = [
        unit._asdict() | {state: _total(found, state) for state in ("missing", "lost")}
        for unit, found in changed.items()
    ]
    bulk.put(connection, devices, totals)


def _total(found: list[Gap], state: str) -> int:
    # Capped, so that a sum over devices that claim absurd numbers still fits in 64 bits.
    return min(sum(gap.size for gap in found if gap.state == state), MAX_SEQ >> 16)
