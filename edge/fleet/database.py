"""Opens the fleet's database, on SQLite or PostgreSQL."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any

from sqlalchemy import (
    URL,
    BigInteger,
    Column,
    Connection,
    Engine,
    Integer,
    MetaData,
    Table,
    Text,
    create_engine,
    event,
    inspect,
    make_url,
    select,
)
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, DBAPIError

from edge.errors import InputError, PerchError
from edge.fleet.locks import is_served

# Each part declares its tables on this. Those that are missing are made when the database opens.
metadata = MetaData()

# The statements that make each version from the one before. A new table needs none.
MIGRATIONS: list[tuple[str, ...]] = [
    ("CREATE INDEX records_not_ok ON records (id) WHERE status <> 'ok'",),
    (
        "DROP TABLE IF EXISTS record_hours",
        "CREATE TABLE record_hours (hour BIGINT NOT NULL PRIMARY KEY,"
        " first_id BIGINT NOT NULL, last_id BIGINT NOT NULL)",
        "INSERT INTO record_hours SELECT CAST(floor(time / 3600) AS BIGINT), min(id), max(id)"
        " FROM records GROUP BY 1",
    ),
]

# Compared byte by byte on both databases, so that both sort alike.
KEY = Text().with_variant(Text(collation="C"), "postgresql")
# SQLite keeps rows in the order of a primary key only if its type is spelt INTEGER.
ID = BigInteger().with_variant(Integer(), "sqlite")

about = Table(
    "perch_fleet",
    metadata,
    Column("version", Integer, nullable=False),
    Column("fleet_id", Text, nullable=False),
)

_WRITE_LOCK = 0x7065726368
_EXAMPLES = "sqlite:///fleet.db or postgresql://USER@HOST/NAME"
# Neither end may wait for ever for one that has lost power: it could be holding the write lock.
_POSTGRES_CLIENT = {"connect_timeout": 10, "keepalives_idle": 10, "tcp_user_timeout": 30_000}
_POSTGRES_SESSION = (
    "SET idle_in_transaction_session_timeout = '60s'",
    "SET tcp_keepalives_idle = 10",
    "SET tcp_keepalives_interval = 5",
    "SET tcp_keepalives_count = 3",
    "SET jit = off",
    # A plan that was made while a table was small would go on scanning it.
    "SET plan_cache_mode = force_custom_plan",
)
# With room on its page for a row's next version, PostgreSQL updates it without touching an index.
_OFTEN_UPDATED = ("devices", "runs", "stations")
_SQLITE_SESSION = (
    "PRAGMA synchronous = FULL",
    "PRAGMA cache_size = -64000",
    "PRAGMA wal_autocheckpoint = 20000",
    "PRAGMA journal_size_limit = 200000000",
)


def open_database(url: str) -> Engine:
    """Create or migrate the database. One from a newer release is refused, and left as it is."""
    engine = _engine(_parse(url))
    try:
        with writing(engine) as connection:
            _migrate(connection)
        if is_sqlite(engine):
            with engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
    except (DBAPIError, PerchError) as error:
        engine.dispose()
        if isinstance(error, PerchError):
            raise
        raise PerchError(f"{engine.url}: cannot be opened ({cause(error)}); check --db") from None
    return engine


@contextmanager
def writing(engine: Engine) -> Iterator[Connection]:
    """A transaction that runs alone among those of its kind, over all processes. Keep it short."""
    lock = f"SELECT pg_advisory_xact_lock({_WRITE_LOCK})"
    turn = _turn_at(engine.url) if is_sqlite(engine) else nullcontext()
    with turn, engine.begin() as connection:
        connection.exec_driver_sql("BEGIN IMMEDIATE" if is_sqlite(engine) else lock)
        yield connection


def insert(connection: Connection, table: Table) -> postgresql.Insert | sqlite.Insert:
    """An insert that has `on_conflict_do_update` and `on_conflict_do_nothing`."""
    return sqlite.insert(table) if is_sqlite(connection.engine) else postgresql.insert(table)


def prefer_index_order(connection: Connection) -> None:
    """For this transaction. PostgreSQL may otherwise sort a million rows to give the first few."""
    if not is_sqlite(connection.engine):
        connection.exec_driver_sql("SET LOCAL enable_sort = off")


def is_sqlite(engine: Engine) -> bool:
    return engine.dialect.name == "sqlite"


def fleet_id(engine: Engine) -> str:
    """Random, made with the database."""
    with engine.connect() as connection:
        return connection.execute(select(about.c.fleet_id)).scalar_one()


def cause(error: Exception) -> str:
    """The database's own first line, without the statement and its values."""
    return str(getattr(error, "orig", error)).partition("\n")[0]


@cache
def _turn_at(url: URL) -> Lock:
    """Threads queue here. SQLite's own lock makes them poll, and sleep in between."""
    return Lock()


def _parse(text: str) -> URL:
    # No message repeats the text, which may hold a password.
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        raise InputError(f"--db needs a URL, such as {_EXAMPLES}") from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise InputError(f"--db must name an SQLite file or PostgreSQL, such as {_EXAMPLES}")
    if not (folder := Path(str(url.database)).absolute().parent).is_dir():
        raise InputError(f"--db: there is no folder {folder}; make it, or name another")
    if not (path := Path(str(url.database))).exists():
        # It holds the hashes of passwords.
        path.touch(mode=0o600)
    return url.set(drivername="sqlite")


def _engine(url: URL) -> Engine:
    pool: dict[str, Any] = {"pool_size": 8, "max_overflow": 40, "hide_parameters": True}
    session: tuple[str, ...]
    if url.drivername == "sqlite":
        engine, session = create_engine(url, connect_args={"timeout": 60}, **pool), _SQLITE_SESSION
    else:
        given = {key: value for key, value in _POSTGRES_CLIENT.items() if key not in url.query}
        try:
            engine = create_engine(url, connect_args=given, pool_pre_ping=True, **pool)
        except ImportError:
            raise PerchError("PostgreSQL needs its driver: pip install 'psycopg[binary]'") from None
        session = _POSTGRES_SESSION

    @event.listens_for(engine, "connect")
    def prepare(driver: Any, _: object) -> None:
        for statement in session:
            driver.execute(statement)
        driver.commit()

    return engine


def _migrate(connection: Connection) -> None:
    url, newest = connection.engine.url, len(MIGRATIONS) + 1
    present = set(inspect(connection).get_table_names())
    if about.name not in present:
        if taken := sorted(present & metadata.tables.keys()):
            raise InputError(
                f"{url}: is no fleet database, and has a table '{taken[0]}' of its own; "
                "name an empty database in --db"
            )
        about.create(connection)
        connection.execute(about.insert().values(version=newest, fleet_id=secrets.token_hex(6)))
    version = connection.execute(select(about.c.version)).scalar_one()
    if version > newest:
        raise PerchError(
            f"{url}: a newer Perch wrote this database (version {version}, and this one reads "
            f"up to {newest}); upgrade Perch"
        )
    # It would go on storing records the old way, and searches would miss them for good.
    if version < newest and is_served(connection):
        raise PerchError(
            f"{url}: must be migrated, and an older 'perch fleet serve' is using it; "
            "stop every collector, and start them again with this release"
        )
    for statements in MIGRATIONS[version - 1 :]:
        for statement in statements:
            connection.exec_driver_sql(statement)
        connection.execute(about.update().values(version=about.c.version + 1))
    metadata.create_all(connection)
    if (version < newest or about.name not in present) and not is_sqlite(connection.engine):
        for name in _OFTEN_UPDATED:
            connection.exec_driver_sql(f"ALTER TABLE IF EXISTS {name} SET (fillfactor = 45)")
