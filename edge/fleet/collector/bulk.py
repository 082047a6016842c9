"""Reads and writes a batch's rows with one statement each.

Core builds the statements. The rows go round it, because its work on each would double the cost.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from operator import itemgetter
from typing import Any

import orjson
from sqlalchemy import (
    ARRAY,
    ColumnElement,
    Connection,
    Table,
    Text,
    any_,
    bindparam,
    func,
    literal_column,
    select,
)
from sqlalchemy.dialects.postgresql import JSON
from sqlalchemy.exc import DBAPIError

from edge.fleet.database import insert, is_sqlite
from edge.fleet.tables import counters

_JSON_KEYS = select(func.json_each(bindparam("keys", type_=Text)).table_valued("value").c.value)
_ANY_KEY = any_(bindparam("keys", type_=ARRAY(Text)))


def rows_with(
    connection: Connection, query: Any, column: ColumnElement[Any], keys: Iterable[str]
) -> Sequence[Any]:
    if not (wanted := sorted(set(keys))):
        return []
    if is_sqlite(connection.engine):
        keys_given = {"keys": orjson.dumps(wanted).decode()}
        return connection.execute(query.where(column.in_(_JSON_KEYS)), keys_given).all()
    return connection.execute(query.where(column == _ANY_KEY), {"keys": wanted}).all()


def put(
    connection: Connection, table: Table, rows: Collection[dict[str, Any]], *, replace: bool = True
) -> None:
    """Insert rows of plain values, all with the same columns, and no two with the same key.

    A row that exists takes the new values, or without `replace` fails the statement.
    """
    if not rows:
        return
    names = [column.name for column in table.c if column.name in next(iter(rows))]
    statement = insert(connection, table)
    changes = {name: statement.excluded[name] for name in names if not table.c[name].primary_key}
    if replace and changes:
        statement = statement.on_conflict_do_update(index_elements=table.primary_key, set_=changes)
    elif replace:
        statement = statement.on_conflict_do_nothing()
    if is_sqlite(connection.engine):
        text = str(statement.compile(connection, column_keys=names))
        connection.exec_driver_sql(text, list(map(itemgetter(*names), rows)))
    elif not replace:
        _copy(connection, f"{table.name} ({', '.join(names)})", map(itemgetter(*names), rows))
    else:
        document = bindparam("rows", orjson.dumps(list(rows)).decode(), Text).cast(JSON)
        given = func.json_populate_recordset(literal_column(f'NULL::"{table.name}"'), document)
        connection.execute(statement.from_select(names, select(given.table_valued(*names))))


def _copy(connection: Connection, into: str, rows: Iterable[Sequence[Any]]) -> None:
    """PostgreSQL stores the first rows while the last are being sent. Raises DBAPIError."""
    driver: Any = connection.connection.driver_connection
    errors = connection.dialect.loaded_dbapi.Error
    try:
        with driver.cursor() as cursor, cursor.copy(f"COPY {into} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)
    except errors as error:
        raise DBAPIError.instance(None, None, error, errors) from error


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


def totals(connection: Connection) -> dict[str, int]:
    """What `count` has counted."""
    return {row.name: row.total for row in connection.execute(select(counters))}
