"""Task `fill`: how full a bin is."""

from pydantic import Field

from edge.config.section import Section
from edge.tasks.fill.levels import MAX_LEVEL_PCT
from edge.tasks.fill.scoring import score
from edge.tasks.protocol import AlarmRule, Task, ValueSpec


class FillOptions(Section):
    nearly_full_pct: float = Field(default=80, gt=0, le=MAX_LEVEL_PCT)
    # The alarm clears this many points lower.
    hysteresis_pct: float = Field(default=10, ge=0, le=100)


def _alarms(options: FillOptions) -> list[AlarmRule]:
    # An emptied bin must clear the alarm, however low it is set.
    margin = min(options.hysteresis_pct, options.nearly_full_pct / 2)
    level = options.nearly_full_pct
    return [AlarmRule("nearly_full", "level_pct", raise_at=level, clear_below=level - margin)]


TASK = Task(
    name="fill",
    options=FillOptions,
    values=(
        ValueSpec("level_pct", "number", "%", "0 to 100, up to 110 if overfilled; null for no bin"),
        ValueSpec("level_class", "string", None, "0, 1-10 ... 91-100, overfilled or no_bin"),
        ValueSpec(
            "confidence",
            "number",
            None,
            "The chance that the label would be within 10 points, or that there is indeed no bin",
        ),
    ),
    methods={"backbone": "edge.tasks.fill.backbone"},
    score=score,
    alarms=_alarms,
)
