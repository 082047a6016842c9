"""An update as a change to device.yaml. Saving that file is the one step that makes it count."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from edge.config.plain import plain_values, value_at
from edge.config.section import Keys, unknown
from edge.config.writer import edited
from edge.formats.signatures import RefusedError
from edge.formats.updates import Release
from edge.host import Host
from edge.settings import Settings
from edge.updates.admission import stations_for
from edge.updates.ledger import Switch


def model_switch(host: Host, station: str, model: Path | None) -> Switch:
    switch = _switch(host, {f"stations.{station}.model": model and str(model)}, [station])
    return switch if model else switch.model_copy(update={"watched": []})


def settings_switch(host: Host, release: Release) -> Switch:
    """Raises RefusedError."""
    settings = host.settings
    changes: dict[str, Any] = {}
    for dotted, value in release.settings.items():
        changes |= dict.fromkeys(_spelt_out(dotted, release, settings), value)
    return _switch(host, changes, [])


def by_keys(values: Mapping[str, Any]) -> dict[Keys, Any]:
    return {tuple(dotted.split(".")): value for dotted, value in values.items()}


def undoing(switch: Switch, text: bytes) -> dict[Keys, Any]:
    """The changes that take it back. What somebody has set since then stays."""
    now = _values_in(text, switch.after)
    return by_keys({k: old for k, old in switch.before.items() if old != now[k] == switch.after[k]})


def _switch(host: Host, changes: Mapping[str, Any], always_watched: list[str]) -> Switch:
    text, latest = host.settings_text, host.store.latest()
    seeing = [
        name
        for name in always_watched or host.settings.stations
        if latest.get(name, {}).get("values")
    ]
    return Switch(
        before=_values_in(text, changes),
        after=_values_in(edited(text, by_keys(changes)), changes),
        watched=always_watched or seeing,
        seeing=seeing,
    )


def _spelt_out(dotted: str, release: Release, settings: Settings) -> list[str]:
    """No update adds a station, a camera or a section."""
    section, *names, key = dotted.split(".")
    present = getattr(settings, section)
    if present is None:
        raise RefusedError("forbidden", f"{dotted}: this device has no section '{section}'")
    if (section, names) == ("stations", ["*"]):
        stations = stations_for(release, settings)
        if having := [name for name in stations if key in type(present[name]).model_fields]:
            return [f"stations.{name}.{key}" for name in having]
        raise RefusedError("other_task", f"{dotted}: no station here has such a key")
    if names and names[0] not in present:
        raise RefusedError("unusable", f"{dotted}: {unknown(section[:-1], names[0], present)}")
    return [dotted]


def _values_in(text: bytes, dotted_keys: Iterable[str]) -> dict[str, Any]:
    document = plain_values(text)
    return {dotted: value_at(document, dotted) for dotted in dotted_keys}
