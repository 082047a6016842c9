"""The size distribution of the material on a belt."""

from edge.tasks.protocol import Task, ValueSpec
from edge.tasks.size.calibration import needs_scale
from edge.tasks.size.curve import REPORTED
from edge.tasks.size.options import SizeOptions
from edge.tasks.size.score import score

TASK = Task(
    name="size",
    options=SizeOptions,
    values=(
        *(
            ValueSpec(f"d{percent}_mm", "number", "mm", f"The size that {percent}% is finer than")
            for percent in REPORTED
        ),
        ValueSpec("basis", "string", None, "What the percentages count: area, volume or count"),
        ValueSpec("particles", "integer", None, "How many particles were outlined"),
        ValueSpec("passing_pct", "object", "%", "The share that passes each aperture, in mm"),
        ValueSpec("calibrated", "boolean", None, "Whether a fitted model corrected the sizes"),
    ),
    methods={"watershed": "edge.tasks.size.watershed"},
    score=score,
    needs_scale=needs_scale,
)
