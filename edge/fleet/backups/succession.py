"""Which unit took whose place. No record is rewritten: readers ask for the whole lineage."""

from sqlalchemy import ColumnElement, Connection, FromClause, exists, select

from edge.fleet.backups.tables import replacements
from edge.fleet.unit import Unit


def lineage(connection: Connection, unit: Unit) -> list[Unit]:
    """The unit, and then all that it replaced, newest first."""
    units = [unit]
    for successor in units:
        replaced = select(*replacements.c["old_site", "old_device"]).filter_by(
            **successor._asdict()
        )
        found = connection.execute(replaced.order_by(replacements.c.time.desc()))
        units += [old for old in map(Unit._make, found) if old not in units]
    return units


def successor(connection: Connection, unit: Unit) -> Unit | None:
    query = select(*replacements.c["site", "device"])
    row = connection.execute(query.filter_by(old_site=unit.site, old_device=unit.device)).first()
    return Unit(*row) if row else None


def is_replaced(table: FromClause) -> ColumnElement[bool]:
    """A condition on any table that has `site` and `device`."""
    return exists().where(
        replacements.c.old_site == table.c.site, replacements.c.old_device == table.c.device
    )
