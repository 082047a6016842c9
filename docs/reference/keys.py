"""Every key of device.yaml with its type and default, from the sections that read it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import SecretStr
from pydantic.fields import FieldInfo

from docs.reference.pages import DOCS, GENERATED, sections, table
from edge.arm.settings import Point
from edge.cameras.protocol import CameraSettings
from edge.cameras.registry import DRIVERS, AnyCameraSettings, find_driver
from edge.config.address import Address, Listen
from edge.config.section import Bytes, Name, Seconds, Section
from edge.mqtt.settings import MqttSettings
from edge.optics.calibration import AlignmentFile, LensFile, ScaleFile
from edge.optics.geometry import Region
from edge.settings import Settings
from edge.station.settings import StationSettings
from edge.tasks.registry import TASKS, find_task

PAGE = DOCS / "keys.md"

_HEAD = f"""\
# Keys of device.yaml

Each key links to the place that explains it. [Settings](settings.md#the-file) says how to write
names, paths, durations and sizes. Only the section `device` is required, and `every` only with a
timer. Where no default stands, the key is off or follows from others.

{GENERATED}"""

# Where the keys of a section, a driver or a task are explained, if not on the page of its name.
_EXPLAINED_ON = {
    "device": ["settings.md"],
    "stations": ["settings.md"],
    "simulated": ["demo.md"],
    "fill": ["fill-tracking.md"],
    "fleet": ["updates.md"],
    **{name: ["plant.md"] for name in ("modbus", "opcua", "metrics", "context")},
}
# Each is known by its validator, which pydantic keeps where it takes an alias apart.
_ALIASES = (
    (Seconds, "duration"),
    (Bytes, "size"),
    (Name, "name"),
    (Listen, "`HOST:PORT`"),
    (Region, "four `[x, y]`"),
    (AnyCameraSettings, "camera"),
    *((alias, "path") for alias in (LensFile, ScaleFile, AlignmentFile)),
)
_PLAIN = {
    bool: "`true` or `false`",
    int: "whole number",
    float: "number",
    str: "text",
    SecretStr: "text",
    Path: "path",
    Point: "`[x, y]`",
    MqttSettings: "the keys of [`mqtt`](#mqtt)",
}
_BOUNDS = {"gt": "over {:,}", "ge": "from {:,}", "le": "up to {:,.0f}"}
_UNITS = {
    "duration": {"d": 86400, "h": 3600, "min": 60, "s": 1, "ms": 0.001},
    "size": {"GB": 1e9, "MB": 1e6},
}


@dataclass(frozen=True)
class Key:
    name: str
    type: str
    default: str
    page: str
    anchor: str


def groups() -> dict[str, list[Key]]:
    """The keys under each heading of the page."""
    found = {}
    for name, field in Settings.model_fields.items():
        if name == "cameras":
            found["cameras.NAME"] = _keys(CameraSettings, name, driver=DRIVERS)
            for driver in DRIVERS:
                own = _keys(find_driver(driver).Settings, driver, name, without=CameraSettings)
                found[f"cameras.NAME, with driver {driver}"] = own
        elif name == "stations":
            found["stations.NAME"] = _keys(StationSettings, name, task=tuple(TASKS))
            for task in map(find_task, TASKS):
                own = _keys(task.options, task.name, without=StationSettings)
                default, *_ = methods = tuple(task.methods)
                method = _key("method", _either(methods), f"`{default}`", task.name, name)
                found[f"stations.NAME, with task {task.name}"] = [method, *own]
        else:
            found[name] = _keys(_inner(field.annotation), name)
    return found


def markdown() -> str:
    parts = [_HEAD]
    for heading, keys in groups().items():
        rows = ((f"[`{k.name}`]({k.page}#{k.anchor})", k.type, k.default) for k in keys)
        parts += [f"## {heading}", table(("Key", "Type", "Default"), rows)]
    return "\n\n".join(parts) + "\n"


def _keys(
    section: type[Section], *topics: str, without: type[Section] = Section, **choices: tuple
) -> list[Key]:
    keys = []
    for name, field in _fields(section):
        if name not in without.model_fields:
            kind = _either(choices[name]) if name in choices else _type(field.rebuild_annotation())
            keys.append(_key(name, kind, _default(field, kind), *topics))
    return keys


def _fields(section: type[Section], prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
    for name, field in section.model_fields.items():
        yield prefix + name, field
        if _is_nested(inner := _inner(field.annotation)):
            yield from _fields(inner, f"{prefix}{name}.")


def _key(name: str, kind: str, default: str, *topics: str) -> Key:
    """It is explained in a table's row of its own, or else wherever it is first named."""
    word = name.rpartition(".")[2]
    pages = [page for topic in topics for page in _EXPLAINED_ON.get(topic, [f"{topic}.md"])]
    for pattern in (rf"^\|[^|\n]*`(--)?{word}`", rf"`{word}`", rf"\b{word}: "):
        for page in (page for page in pages if (DOCS / page).exists()):
            texts = sections(DOCS / page)
            # Sections of device.yaml that share a page each have a heading there.
            own = [anchor for anchor in list(texts)[1:] if anchor.replace("-", "") == topics[0]]
            for anchor in own or texts:
                if own or re.search(pattern, texts[anchor], re.MULTILINE):
                    return Key(name, kind, default, page, anchor)
    raise LookupError(f"explain the key '{name}' in docs/{pages[-1]}")


def _inner(annotation: Any) -> Any:
    """Without its `| None`."""
    if get_origin(annotation) in (Union, UnionType):
        (annotation,) = (one for one in get_args(annotation) if one is not NoneType)
    return annotation


def _is_nested(kind: Any) -> bool:
    is_class = isinstance(kind, type) and not get_origin(kind)
    return is_class and issubclass(kind, Section) and kind not in _PLAIN


def _type(annotation: Any) -> str:
    annotation = _inner(annotation)
    origin, given = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        for alias, text in _ALIASES:
            if any(mark is alias.__metadata__[-1] for mark in given):
                return text
        marks = [inner for mark in given[1:] for inner in getattr(mark, "metadata", [mark])]
        bounds = [
            text.format(getattr(mark, bound))
            for bound, text in _BOUNDS.items()
            for mark in marks
            if hasattr(mark, bound)
        ]
        return " ".join([_type(given[0]), *bounds])
    if origin is Literal:
        return _either(given)
    if origin is dict:
        return f"map to {_type(given[1])}"
    if origin is tuple and annotation != Point:
        return f"list{'' if ... in given else f' of {len(given)}'}: {_type(given[0])}"
    return "the keys below" if _is_nested(annotation) else _PLAIN[annotation]


def _either(choices: tuple[str, ...]) -> str:
    return ", ".join(f"`{choice}`" for choice in choices)


def _default(field: FieldInfo, kind: str) -> str:
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    if value in (None, (), {}):
        return ""
    if kind in _UNITS:
        unit, size = next(pair for pair in _UNITS[kind].items() if value >= pair[1])
        return f"`{value / size:g}{unit}`"
    if isinstance(value, tuple) and not isinstance(value, Address):
        return f"`{list(value)}`"
    if isinstance(value, bool):
        return f"`{str(value).lower()}`"
    return f"`{value:g}`" if isinstance(value, float) else f"`{value}`"
