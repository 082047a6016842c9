"""What an update would really change on a unit, and the way back, from the unit's backup."""

from typing import Any

from edge.config.plain import value_at
from edge.fleet.rollouts.library import Content
from edge.formats.backups import Backup, Model


class NeedlessError(Exception):
    """Its arguments are a word and a sentence."""


_HAS_IT = "has_it", "it has that already"


def model_in(backup: Backup, station: str) -> Model | None:
    return backup.stations[station].model if station in backup.stations else None


def model_change(wanted: Content, has: Model | None, on_trial: bool) -> tuple[Content, Content]:
    """What to send, and what takes that back. Raises NeedlessError.

    A unit with another model `on_trial` is sent even what it has, to end that trial.
    """
    before = Content.of(has) if has else Content(task=wanted.task)
    if before.model == wanted.model and not on_trial:
        raise NeedlessError(*_HAS_IT)
    if wanted.instead_of and before.model not in (wanted.instead_of, wanted.model):
        raise NeedlessError("changed_since", f"it has moved on to {before.title}")
    return wanted, before.model_copy(update={"instead_of": wanted.model})


def settings_change(wanted: Content, backup: Backup) -> tuple[Content, Content]:
    """What to send, and what takes that back. Raises NeedlessError."""
    after = _spelt_out(wanted, backup)
    now = {dotted: value_at(backup.settings, dotted) for dotted in after}
    if now == after:
        raise NeedlessError(*_HAS_IT)
    if isinstance(pushed := wanted.instead_of, dict):
        after = {key: old for key, old in after.items() if old != now[key] == pushed.get(key)}
        if not after:
            raise NeedlessError("changed_since", "those keys have been changed since")
        wanted = Content(settings=after)
    return wanted, Content(settings={key: now[key] for key in after}, instead_of=after)


def _spelt_out(content: Content, backup: Backup) -> dict[str, Any]:
    return {
        dotted.replace(".*.", f".{station}."): value
        for dotted, value in content.settings.items()
        for station in content.stations or backup.stations or ["*"]
    }
