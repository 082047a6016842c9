"""Reads and writes a batch's rows with one statement each."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from sqlalchemy import Column, Connection, Row, Select, Table, func, select

from edge.fleet.database import insert
from edge.fleet.tables import counters


def rows_with(
    connection: Connection, query: Select[Any], column: Column[str], keys: Iterable[str]
) -> Sequence[Row[Any]]:
    return connection.execute(query.where(column.in_(set(keys)))).all()


def put(
    connection: Connection, table: Table, rows: Collection[dict[str, Any]], *, replace: bool = True
) -> None:
    """Insert rows that all have the same columns. One that exists takes their values, or stays."""
    if not rows:
        return
    statement = insert(connection, table)
    given = [name for name in next(iter(rows)) if not table.c[name].primary_key]
    if replace and given:
        changes = {name: statement.excluded[name] for name in given}
        statement = statement.on_conflict_do_update(index_elements=table.primary_key, set_=changes)
    else:
        statement = statement.on_conflict_do_nothing()
    connection.execute(statement, list(rows))


def next_id(connection: Connection, table: Table) -> int:
    """Under the write lock, ids so given rise in the order of commits."""
    return (connection.scalar(select(func.max(table.c.id))) or 0) + 1


def count(connection: Connection, more: Mapping[str, int]) -> None:
    if rows := [{"name": name, "total": total} for name, total in more.items() if total]:
        statement = insert(connection, counters)
        total = {"total": counters.c.total + statement.excluded.total}
        connection.execute(
            statement.on_conflict_do_update(index_elements=["name"], set_=total), rows
        )
