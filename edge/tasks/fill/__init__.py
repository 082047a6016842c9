"""Task `fill`: how full a bin is."""

from edge.tasks.fill.levels import OVER_THE_RIM
from edge.tasks.fill.options import FillOptions
from edge.tasks.fill.scoring import compare, score
from edge.tasks.fill.smoothing import JUMP_READINGS
from edge.tasks.fill.tracking import TRACKED_VALUES, track
from edge.tasks.protocol import AlarmRule, Task, ValueSpec

__all__ = ["TASK", "FillOptions"]


def _alarms(options: FillOptions) -> list[AlarmRule]:
    levels = {
        "nearly_full": options.nearly_full_pct,
        "full": options.full_pct,
        "overfilled": OVER_THE_RIM.low,
    }
    # An emptied bin must clear an alarm, however low it is set.
    return [
        AlarmRule(
            name,
            "level_pct",
            level,
            level - min(options.hysteresis_pct, level / 2),
            # Readings too few to show an emptying must not clear an alarm, and so repeat it.
            clear_after=JUMP_READINGS,
        )
        for name, level in levels.items()
    ]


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
        *TRACKED_VALUES,
    ),
    methods={"backbone": "edge.tasks.fill.backbone", "finetune": "edge.tasks.fill.finetune"},
    score=score,
    alarms=_alarms,
    track=track,
    compare=compare,
    miss_unit="classes",
)
