"""The size distribution of the material on a belt."""

from edge.tasks.protocol import Task
from edge.tasks.size.calibration import needs_scale
from edge.tasks.size.drawing import draw
from edge.tasks.size.options import SizeOptions
from edge.tasks.size.score import compare, score
from edge.tasks.size.tracker import alarms, blades_changed, change_feed, track
from edge.tasks.size.values import VALUES

TASK = Task(
    name="size",
    options=SizeOptions,
    values=VALUES,
    methods={name: f"edge.tasks.size.{name}" for name in ("edges", "watershed", "shapes")},
    score=score,
    alarms=alarms,
    track=track,
    commands={"blades_changed": blades_changed, "feed": change_feed},
    draw=draw,
    compare=compare,
    miss_unit="%",
    has_classes=False,
    needs_scale=needs_scale,
    fills_view=True,
)
