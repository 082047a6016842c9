"""Drops old backups that hold nothing of their own, and the files that nothing names any more."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from threading import Event
from typing import Any

from sqlalchemy import Engine, Select, select

from edge import clock
from edge.fleet.backups.parts import read_part
from edge.fleet.backups.tables import backups, models, parts
from edge.fleet.context import Fleet
from edge.fleet.database import writing
from edge.formats.backups import Backup
from edge.formats.signatures import parse
from edge.web.teaching.shelves import LABELLED

_KEPT_S = 30 * 86400
_EVERY_S = 86400.0
# The collector waits while a batch is deleted.
_PARTS_AT_ONCE = 100


def duty(fleet: Fleet, stopping: Event) -> None:
    while fleet.home and not stopping.is_set():
        drop_old_backups(fleet.engine, clock.now().unix_s)
        stopping.wait(_EVERY_S)


def drop_old_backups(engine: Engine, now: float) -> None:
    newest_first = select(backups).order_by(backups.c.device, backups.c.site, backups.c.time.desc())
    with engine.connect() as connection:
        rows = connection.execute(newest_first).all()
    for _, of_unit in groupby(rows, lambda row: (row.device, row.site)):
        if needless := list(_needless(engine, list(of_unit), now - _KEPT_S)):
            with writing(engine) as connection:
                for row in needless:
                    # With its time, as the unit may have come back to this state meanwhile.
                    connection.execute(backups.delete().filter_by(**row._asdict()))
    _drop_unnamed_parts(engine)


def _needless(engine: Engine, newest_first: Sequence[Any], before: float) -> Iterator[Any]:
    if len(newest_first) == 1 or newest_first[-1].time >= before:
        return
    kept: set[tuple[str, ...]] = set()
    for row in newest_first:
        held = set(_irreplaceable(row, parse(Backup, read_part(engine, row.sha256))))
        if row.time < before and held <= kept:
            yield row
        kept |= held


def _irreplaceable(row: Any, backup: Backup) -> Iterator[tuple[str, ...]]:
    """The newest backup with each of these stays, so a wiped disk costs nothing."""
    yield ("unit",)
    for name, station in backup.stations.items():
        yield "station", name
        if row.has_pictures:
            yield "whole station", name
        if station.model:
            yield "model", name
        for key in station.calibration:
            yield "calibration", name, key
        for path, file in station.pictures.items():
            if path.startswith(f"{LABELLED}/"):
                yield "labelled photo", file.sha256


def _drop_unnamed_parts(engine: Engine) -> None:
    names = _Names(engine)
    unnamed = list(set(_column(engine, select(parts.c.sha256))) - names.refreshed())
    for start in range(0, len(unnamed), _PARTS_AT_ONCE):
        with writing(engine) as connection:
            batch = set(unnamed[start : start + _PARTS_AT_ONCE]) - names.refreshed()
            connection.execute(parts.delete().where(parts.c.sha256.in_(batch)))


def _column(engine: Engine, query: Select[Any]) -> Sequence[Any]:
    """In a transaction of its own: PostgreSQL ends one that idles while all backups are read."""
    with engine.connect() as connection:
        return connection.scalars(query).all()


class _Names:
    """The hashes that backups and models name. Each backup and each model is read once."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._named: set[str] = set()
        self._read: set[str] = set()

    def refreshed(self) -> set[str]:
        for digest in set(_column(self._engine, select(backups.c.sha256))) - self._read:
            backup = parse(Backup, read_part(self._engine, digest))
            self._add(digest, [file.sha256 for file in (*backup.files(), *backup.pictures())])
        for digest in set(_column(self._engine, select(models.c.id))) - self._read:
            (listed,) = _column(self._engine, select(models.c.parts).filter_by(id=digest))
            self._add(digest, [part["sha256"] for part in listed])
        return self._named

    def _add(self, digest: str, files: list[str]) -> None:
        self._read.add(digest)
        self._named.update([digest, *files])
