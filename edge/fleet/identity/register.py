"""The units and tokens that the authority knows. It lies beside the keys, not with the records."""

import hashlib
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from edge.errors import PerchError
from edge.formats.enrolment import Login

_VERSION = 1
_TABLES = (
    # A row for each name and key that a device has had. Only its newest has a certificate.
    "CREATE TABLE units (device TEXT NOT NULL, site TEXT NOT NULL, key TEXT NOT NULL,"
    " certificate TEXT, PRIMARY KEY (device, site, key))",
    "CREATE INDEX units_by_key ON units (key)",
    "CREATE TABLE revoked (device TEXT PRIMARY KEY)",
    "CREATE TABLE tokens (digest TEXT PRIMARY KEY, device TEXT NOT NULL UNIQUE,"
    " site TEXT NOT NULL, ends_s REAL NOT NULL, replaces INTEGER NOT NULL)",
)


class Unit(NamedTuple):
    login: Login
    key: str
    certificate: str


class Grant(NamedTuple):
    """What a token allows."""

    login: Login
    ends_s: float
    replaces: bool


class Register:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._run = connection.execute

    def unit(self, device: str) -> Unit | None:
        query = "SELECT site, key, certificate FROM units WHERE device = ? AND certificate NOT NULL"
        row = self._run(query, (device,)).fetchone()
        return Unit(Login(row[0], device), *row[1:]) if row else None

    def enter(self, unit: Unit) -> None:
        site, device = unit.login
        self._run("UPDATE units SET certificate = NULL WHERE device = ?", (device,))
        self._run("REPLACE INTO units VALUES (?, ?, ?, ?)", (device, site, *unit[1:]))

    def holder(self, key: str) -> str | None:
        """The device that this key was ever certified for."""
        row = self._run("SELECT device FROM units WHERE key = ?", (key,)).fetchone()
        return row[0] if row else None

    def revoke(self, device: str) -> None:
        self._run("REPLACE INTO revoked VALUES (?)", (device,))
        self._run("DELETE FROM tokens WHERE device = ?", (device,))

    def is_revoked(self, device: str) -> bool:
        return bool(self._run("SELECT 1 FROM revoked WHERE device = ?", (device,)).fetchone())

    def shut_out(self) -> list[Login]:
        """Every name of a revoked unit, and the names that others left behind when they moved."""
        rows = self._run(
            "SELECT site, device FROM units GROUP BY device, site"
            " HAVING count(certificate) = 0 OR device IN revoked"
        )
        return [Login(*row) for row in rows]

    def add_token(self, secret: str, grant: Grant) -> None:
        """It takes the place of the device's earlier token."""
        (site, device), *terms = grant
        row = (_digest(secret), device, site, *terms)
        self._run("REPLACE INTO tokens VALUES (?, ?, ?, ?, ?)", row)

    def take_token(self, secret: str) -> Grant | None:
        query = "SELECT site, device, ends_s, replaces FROM tokens WHERE digest = ?"
        row = self._run(query, (_digest(secret),)).fetchone()
        self._run("DELETE FROM tokens WHERE digest = ?", (_digest(secret),))
        return Grant(Login(*row[:2]), row[2], bool(row[3])) if row else None


@contextmanager
def opened(path: Path, *, create: bool = False) -> Iterator[Register]:
    """One transaction, which no other process overlaps. An error takes all of it back."""
    if not (create or path.exists()):
        # An empty one would let revoked units in again.
        raise PerchError(f"{path}: is missing; restore it from the backup of the fleet's folder")
    try:
        with closing(sqlite3.connect(path, timeout=30, isolation_level=None)) as connection:
            connection.execute("BEGIN IMMEDIATE")
            (version,) = connection.execute("PRAGMA user_version").fetchone()
            if version > _VERSION:
                raise PerchError(f"{path}: was written by a newer Perch; upgrade this one")
            if version == 0:
                for statement in (*_TABLES, f"PRAGMA user_version = {_VERSION}"):
                    connection.execute(statement)
            yield Register(connection)
            connection.execute("COMMIT")
    except sqlite3.Error as error:
        raise PerchError(f"{path}: {error}; check its owner and the disk's room") from None


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
