"""The models that the fleet can send, and what a rollout gives to one target."""

import json
from functools import lru_cache, partial
from typing import Any

from pydantic import Field
from sqlalchemy import Engine, select

from edge import clock
from edge.errors import PerchError
from edge.fleet.backups.parts import held_parts, read_part
from edge.fleet.backups.tables import models
from edge.fleet.database import insert, writing
from edge.formats.backups import Model
from edge.formats.manifest import NewerFormatError, parse_manifest
from edge.formats.signatures import Message

_PARTS_IN_MEMORY = 32


class Content(Message):
    """Settings, a model, or with only a `task`, the lack of a model."""

    # By dotted key. The station `*` stands for `stations`, or for all if there are none.
    settings: dict[str, Any] = Field(default_factory=dict)
    stations: tuple[str, ...] = ()
    task: str | None = None
    name: str | None = None
    model: str | None = None
    # In a rollback: the model or the values that it takes back. It touches no others.
    instead_of: str | dict[str, Any] | None = None

    @classmethod
    def of(cls, model: Model) -> "Content":
        return cls(task=model.task, name=model.name, model=model.id)

    @property
    def title(self) -> str:
        if self.task:
            return f"{self.name}@{self.model[:6]}" if self.model else "no model"
        return ", ".join(f"{key}={_as_typed(value)}" for key, value in self.settings.items())

    def stored(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True)


class Library:
    """Holds the parts that were read last, as many units want the same ones at once."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._read = lru_cache(_PARTS_IN_MEMORY)(partial(read_part, engine))

    def add(self, model: Model, origin: str, manifest_text: bytes | None = None) -> None:
        """With no `manifest_text`, that part must be held already. Raises PerchError."""
        with self._engine.connect() as connection:
            if connection.scalar(select(models.c.id).filter_by(id=model.id)):
                return
        try:
            manifest = parse_manifest(json.loads(manifest_text or self._read(model.id)))
        except (ValueError, NewerFormatError) as error:
            raise PerchError(f"{model.label}: cannot be read here ({error})") from None
        row = {
            **model.model_dump(mode="json"),
            "id": model.id,
            "bytes": sum(part.length for part in model.parts),
            "method": manifest.method,
            "accuracy": {k: v for k, v in manifest.accuracy.items() if isinstance(v, int | float)},
            "time": clock.now().unix_s,
            "origin": origin,
        }
        with writing(self._engine) as connection:
            connection.execute(insert(connection, models).on_conflict_do_nothing(), row)

    def open(self, content: Content) -> tuple[Model | None, dict[str, bytes]]:
        """The content's model, and its parts by hash.

        A picture that its unit did not give is not among them. That unit keeps the model itself.
        """
        if content.model is None:
            return None, {}
        with self._engine.connect() as connection:
            parts = connection.scalar(select(models.c.parts).filter_by(id=content.model))
        model = Model.model_validate({"name": content.name, "task": content.task, "parts": parts})
        held = held_parts(self._engine, [part.sha256 for part in model.parts])
        return model, {digest: self._read(digest) for digest in held}


def _as_typed(value: Any) -> str:
    if value is None:
        return "(default)"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
