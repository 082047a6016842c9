"""How the console shows each task, and which of its keys it asks for."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from edge.console.fields import Field
from edge.formats.records import Values
from edge.formats.words import number
from edge.tasks.protocol import ValueSpec
from edge.tasks.registry import TASKS, find_task


@dataclass(frozen=True)
class Kind:
    title: str
    purpose: str
    # A reading in a few words, from its values.
    headline: Callable[[Values], str]
    # The value that is plotted first. Empty if the task has no number.
    followed: str
    every: str
    fields: Sequence[Field] = ()
    uses_scale: bool = True
    # The upper end of the followed value, where it has one.
    top: float | None = None


def value_label(name: str) -> str:
    """A value's name as words, without the unit at its end."""
    words = re.sub(r"_(pct_per_h|pct|mm2?|m3|kg|h|deg)$", "", name).replace("_", " ")
    words = re.sub("^rr ", "Rosin-Rammler ", words)
    return words if re.match(r"d\d", words) else words[0].upper() + words[1:]


def specs_of(task: str) -> dict[str, ValueSpec]:
    """Empty for a task that only old records name."""
    return {spec.name: spec for spec in find_task(task).values} if task in TASKS else {}


def numbers_of(task: str) -> dict[str, ValueSpec]:
    return {k: spec for k, spec in specs_of(task).items() if spec.type in ("number", "integer")}


def kind_of(task: str) -> Kind:
    """A task that KINDS lacks is shown by its first value, and has no fields of its own."""
    if task in KINDS:
        return KINDS[task]
    first = next(iter(specs_of(task).values()), None)

    def headline(values: Values) -> str:
        if first is None:
            return "Reading"
        return f"{value_label(first.name)} {number(values.get(first.name))} {first.unit or ''}"

    purpose, followed = first.description if first else "", next(iter(numbers_of(task)), "")
    return Kind(value_label(task), purpose, headline, followed, "10s")


def _level(values: Values) -> str:
    level = values.get("level_pct")
    return "No bin" if level is None else f"{level:.0f}% full"


def _size(values: Values) -> str:
    d50 = values.get("d50_mm")
    return "No pieces" if d50 is None else f"d50 {number(float(f'{d50:.3g}'))} mm"


def _defect(values: Values) -> str:
    return f"Defect: {values.get('label')}" if values.get("defective") else "No defect"


def _part(values: Values) -> str:
    label = str(values.get("label"))
    return {"no_part": "No part", "unknown": "Unknown part"}.get(label, label)


KINDS = {
    "fill": Kind(
        "Fill level",
        "How full a bin is, and when it will be full. It learns from photos that you label.",
        _level,
        "level_pct",
        "5min",
        (
            Field("nearly_full_pct", "Nearly full at", "Percent. Raises an alarm."),
            Field("full_pct", "Full at", "Percent. Raises an alarm."),
            Field("capacity_m3", "Capacity", "In m³, to report a volume.", rare=True),
            Field("density_kg_m3", "Density", "In kg/m³, to report a mass.", rare=True),
        ),
        uses_scale=False,
        top=100,
    ),
    "size": Kind(
        "Size distribution",
        "The sizes of the material on a belt. It needs a scale; sieve results make it exact.",
        _size,
        "d50_mm",
        "10s",
        (
            Field("oversize_mm", "Oversize from", "In mm. A larger piece raises an alarm."),
            Field(
                "sieves_mm", "Sieves", "Apertures in mm, such as 8, 11.2, 16.", "list", rare=True
            ),
            Field("belt_speed_m_s", "Belt speed", "In m/s.", rare=True),
            Field(
                "belt_runs",
                "The belt runs",
                choices={"horizontally": "Left or right", "vertically": "Up or down"},
                rare=True,
            ),
            Field("wear_alarm_pct", "Wear alarm", "Percent rise of d50.", rare=True),
        ),
    ),
    "defect": Kind(
        "Surface defects",
        "Finds and names flaws on panels, sheets or tiles. It learns from photos that you label.",
        _defect,
        "defect_rate_pct",
        "10s",
        (Field("max_defect_rate_pct", "Defect rate alarm", "Percent of the recent readings."),),
    ),
    "sort": Kind(
        "Sorting",
        "Which part this is, and where it lies. It learns from a dozen photos of each kind.",
        _part,
        "confidence",
        "10s",
        top=1,
    ),
}
