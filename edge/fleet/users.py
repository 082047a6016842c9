"""Who may log in to the dashboard."""

import re

from sqlalchemy import Column, Engine, Table, Text, select

from edge.config.section import unknown
from edge.errors import InputError
from edge.fleet.database import KEY, insert, metadata
from edge.web.logins import TOKEN_USER
from edge.web.passwords import hash_password

users = Table(
    "users",
    metadata,
    Column("name", KEY, primary_key=True),
    Column("password_hash", Text, nullable=False),
)

_NAME = re.compile(r"\w[\w.@+-]{0,63}")


def user_names(engine: Engine) -> list[str]:
    with engine.connect() as connection:
        return list(connection.scalars(select(users.c.name).order_by(users.c.name)))


def hash_of(engine: Engine, name: str) -> str | None:
    if not _NAME.fullmatch(name):
        return None
    with engine.connect() as connection:
        return connection.scalar(select(users.c.password_hash).where(users.c.name == name))


def add_user(engine: Engine, name: str, password: str) -> None:
    """Raises InputError, as do the two below."""
    if not _NAME.fullmatch(name):
        raise InputError(
            f"{name!r} is not a user's name: use 1 to 64 letters, digits and . @ + - _"
        )
    if name.lower() == TOKEN_USER:
        raise InputError(f"'{name}' stands for whoever gives PERCH_FLEET_TOKEN; take another name")
    row = {"name": name, "password_hash": hash_password(password)}
    with engine.begin() as connection:
        adding = insert(connection, users).on_conflict_do_nothing().returning(users.c.name)
        if connection.scalar(adding, row) is None:
            raise InputError(f"'{name}' exists; 'perch fleet user password' gives a new password")


def set_password(engine: Engine, name: str, password: str) -> None:
    _require(engine, name)
    hashed = hash_password(password)
    with engine.begin() as connection:
        connection.execute(users.update().where(users.c.name == name).values(password_hash=hashed))


def remove_user(engine: Engine, name: str) -> None:
    _require(engine, name)
    with engine.begin() as connection:
        connection.execute(users.delete().where(users.c.name == name))


def _require(engine: Engine, name: str) -> None:
    if name not in (names := user_names(engine)):
        raise InputError(unknown("user", name, names))
