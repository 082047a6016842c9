"""The units and tokens that the authority knows. It lies beside the keys, not with the records."""

import hashlib
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from edge.errors import PerchError
from edge.formats.enrolment import Login

# The statements that make each version from the one before.
_VERSIONS = (
    (
        "CREATE TABLE units (device TEXT NOT NULL, site TEXT NOT NULL, key TEXT NOT NULL,"
        " certificate TEXT, PRIMARY KEY (device, site, key))",
        "CREATE TABLE revoked (device TEXT PRIMARY KEY)",
        "CREATE TABLE tokens (digest TEXT PRIMARY KEY, device TEXT NOT NULL UNIQUE,"
        " site TEXT NOT NULL, ends_s REAL NOT NULL, replaces INTEGER NOT NULL)",
    ),
    (
        # A row for each name and key that a device has had. Only its newest has a certificate.
        "CREATE TABLE names (device TEXT NOT NULL, site TEXT NOT NULL, name TEXT NOT NULL,"
        " key TEXT NOT NULL, certificate TEXT, PRIMARY KEY (device, name, key))",
        "CREATE INDEX names_by_key ON names (key)",
        "INSERT INTO names SELECT device, site, site || '/' || device, key, certificate FROM units",
        "DROP TABLE units",
    ),
)


class Member(NamedTuple):
    """`name` is the certificate's, and so the user name at the broker."""

    login: Login
    name: str
    key: str
    certificate: str


class TokenTerms(NamedTuple):
    login: Login
    ends_s: float
    replaces: bool


class Register:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._run = connection.execute

    def member(self, device: str) -> Member | None:
        query = "SELECT site, name, key, certificate FROM names"
        row = self._run(f"{query} WHERE device = ? AND certificate NOT NULL", (device,)).fetchone()
        return Member(Login(row[0], device), *row[1:]) if row else None

    def enter(self, member: Member) -> None:
        site, device = member.login
        self._run("UPDATE names SET certificate = NULL WHERE device = ?", (device,))
        self._run("REPLACE INTO names VALUES (?, ?, ?, ?, ?)", (device, site, *member[1:]))

    def free_name(self, login: Login, key: str) -> str:
        """One that no other key has had: the broker's ACL tells only names apart."""
        query = "SELECT key FROM names WHERE site = ? AND device = ?"
        keys = [known for (known,) in self._run(query, login)]
        return str(login) if keys in ([], [key]) else f"{login}.{len(keys) + 1}"

    def holder(self, key: str) -> str | None:
        """The device that this key was ever certified for."""
        row = self._run("SELECT device FROM names WHERE key = ?", (key,)).fetchone()
        return row[0] if row else None

    def revoke(self, device: str) -> None:
        self._run("REPLACE INTO revoked VALUES (?)", (device,))
        self._run("DELETE FROM tokens WHERE device = ?", (device,))

    def is_revoked(self, device: str) -> bool:
        return bool(self._run("SELECT 1 FROM revoked WHERE device = ?", (device,)).fetchone())

    def shut_out(self) -> list[str]:
        """Every name of a revoked unit, and the names that others had before a move or new key."""
        rows = self._run(
            "SELECT name FROM names GROUP BY device, name"
            " HAVING count(certificate) = 0 OR device IN revoked"
        )
        return [name for (name,) in rows]

    def suffixed(self) -> dict[str, Login]:
        """The names in service that differ from their unit's topics."""
        rows = self._run(
            "SELECT name, site, device FROM names WHERE name != site || '/' || device"
            " AND certificate NOT NULL AND device NOT IN revoked ORDER BY name"
        )
        return {name: Login(site, device) for name, site, device in rows}

    def add_token(self, secret: str, terms: TokenTerms) -> None:
        """It takes the place of the device's earlier token."""
        row = (_digest(secret), terms.login.device, terms.login.site, *terms[1:])
        self._run("REPLACE INTO tokens VALUES (?, ?, ?, ?, ?)", row)

    def take_token(self, secret: str) -> TokenTerms | None:
        query = "SELECT site, device, ends_s, replaces FROM tokens WHERE digest = ?"
        row = self._run(query, (_digest(secret),)).fetchone()
        self._run("DELETE FROM tokens WHERE digest = ?", (_digest(secret),))
        return TokenTerms(Login(*row[:2]), row[2], bool(row[3])) if row else None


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
            if version > len(_VERSIONS):
                raise PerchError(f"{path}: was written by a newer Perch; upgrade this one")
            for number, statements in enumerate(_VERSIONS[version:], version + 1):
                for statement in (*statements, f"PRAGMA user_version = {number}"):
                    connection.execute(statement)
            yield Register(connection)
            connection.execute("COMMIT")
    except sqlite3.Error as error:
        raise PerchError(f"{path}: {error}; check its owner and the disk's room") from None


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
