"""Files by their hash, in the database, where every collector can reach them."""

from collections.abc import Collection, Iterable

from sqlalchemy import Engine, select

from edge.fleet.backups.tables import parts
from edge.fleet.collector.bulk import rows_with
from edge.fleet.database import insert, writing
from edge.formats.model_zip import sha256


def keep_parts(engine: Engine, contents: Iterable[bytes]) -> None:
    for content in contents:
        if not held_parts(engine, [digest := sha256(content)]):
            row = {"sha256": digest, "length": len(content), "content": content}
            with writing(engine) as connection:
                connection.execute(insert(connection, parts).on_conflict_do_nothing(), row)


def held_parts(engine: Engine, digests: Collection[str]) -> set[str]:
    with engine.connect() as connection:
        held = rows_with(connection, select(parts.c.sha256), parts.c.sha256, digests)
    return {digest for (digest,) in held}


def read_part(engine: Engine, digest: str) -> bytes:
    with engine.connect() as connection:
        return connection.execute(select(parts.c.content).filter_by(sha256=digest)).scalar_one()
