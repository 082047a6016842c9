"""Fetches a unit's backup: its index, and those of its files that the fleet lacks."""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import ColumnElement, Engine, Row, select

from edge import clock
from edge.errors import PerchError
from edge.fleet.backups.pace import Pace
from edge.fleet.backups.parts import held_parts, keep_parts, read_part
from edge.fleet.backups.tables import backups
from edge.fleet.context import Fleet
from edge.fleet.database import insert, writing
from edge.fleet.fetching import Download
from edge.fleet.offering import ANSWER_S
from edge.fleet.unit import Unit
from edge.formats.backups import FILES, INDEX, PICTURES, Backup, File
from edge.formats.model_zip import sha256
from edge.formats.signatures import RefusedError, parse
from edge.formats.updates import Part

_MOST_INDEX_BYTES = 10_000_000
_MOST_BYTES = 2_000_000_000
_MOST_UNFINISHED = 16


class BackupFetcher:
    """Any thread may call it. Its methods raise PerchError, and go on from there the next time."""

    def __init__(self, fleet: Fleet, pace: Pace) -> None:
        self._fleet = fleet
        self._pace = pace
        self._unfinished: dict[tuple[Unit, str], Download] = {}

    def back_up(self, unit: Unit) -> tuple[str, Backup]:
        """The unit as it is now, all but its pictures, and the hash of that."""
        engine = self._fleet.engine
        index = self._download(unit, FILES, INDEX, _MOST_INDEX_BYTES)
        backup, digest = parse(Backup, index), sha256(index)
        if (newest := _newest(engine, unit)) and newest.sha256 == digest:
            return digest, backup
        if sum(file.length for file in (*backup.files(), *backup.pictures())) > _MOST_BYTES:
            raise PerchError(f"{unit}: its backup is over the limit of {_MOST_BYTES:,} bytes")
        self._fetch(unit, FILES, backup.files())
        keep_parts(engine, [index])
        with writing(engine) as connection:
            if self._lacking([*backup.files(), File(sha256=digest, length=len(index))]):
                raise PerchError(
                    f"{unit}: a file of its backup was dropped with an old one just now"
                )
            # Whatever the clock says or once said: the newest is restored, and older ones dropped.
            last = _newest(engine, unit)
            row = {
                "time": max(clock.now().unix_s, last.time + 0.001 if last else 0),
                "stations": len(backup.stations),
                "has_pictures": not self._lacking(backup.pictures()),
            }
            statement = insert(connection, backups).values(**unit._asdict(), sha256=digest, **row)
            connection.execute(
                statement.on_conflict_do_update(index_elements=backups.primary_key, set_=row)
            )
        return digest, backup

    def add_pictures(self, unit: Unit, digest: str, backup: Backup) -> None:
        try:
            self._fetch(unit, PICTURES, backup.pictures())
        except RefusedError as refusal:
            # Consent is in its settings, so giving it makes a new backup.
            if refusal.reason != "no_consent":
                raise
        with writing(self._fleet.engine) as connection:
            its_row = backups.update().filter_by(**unit._asdict(), sha256=digest)
            connection.execute(its_row.values(has_pictures=True))

    def _lacking(self, files: Iterable[File | Part]) -> dict[str, int]:
        lengths = {file.sha256: file.length for file in files}
        held = held_parts(self._fleet.engine, lengths)
        return {digest: length for digest, length in lengths.items() if digest not in held}

    def _fetch(self, unit: Unit, source: str, files: Iterable[File | Part]) -> None:
        for digest, length in self._lacking(files).items():
            content = self._download(unit, source, digest, length)
            if sha256(content) != digest:
                raise PerchError(f"{unit}: a file of its backup does not match its hash")
            keep_parts(self._fleet.engine, [content])

    def _download(self, unit: Unit, source: str, name: str, most_bytes: int) -> bytes:
        download = self._unfinished.pop((unit, name), None)
        download = download or Download(unit, source, name, most_bytes)
        try:
            for _ in download.pieces(self._fleet, ANSWER_S):
                self._pace.await_turn(len(download.content))
        except PerchError:
            if download.content and name != INDEX:
                self._unfinished[unit, name] = download
                for oldest in list(self._unfinished)[:-_MOST_UNFINISHED]:
                    self._unfinished.pop(oldest, None)
            raise
        return bytes(download.content)


def newest_backup(engine: Engine, unit: Unit) -> tuple[Row[Any], Backup] | None:
    """Of those that have stations."""
    row = _newest(engine, unit, backups.c.stations > 0)
    return (row, parse(Backup, read_part(engine, row.sha256))) if row else None


def _newest(engine: Engine, unit: Unit, *conditions: ColumnElement[bool]) -> Row[Any] | None:
    query = select(backups).filter_by(**unit._asdict()).where(*conditions)
    with engine.connect() as connection:
        return connection.execute(query.order_by(backups.c.time.desc()).limit(1)).first()
