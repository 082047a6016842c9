"""Task `sort`: which part this is, and where it lies."""

from edge.config.section import Section
from edge.tasks.protocol import Task, ValueSpec
from edge.tasks.sort.labels import compare, score
from edge.tasks.sort.overlay import draw


class SortOptions(Section):
    """All that the task needs is in its model."""


TASK = Task(
    name="sort",
    options=SortOptions,
    values=(
        ValueSpec("label", "string", None, "The part's kind, unknown for a stranger, or no_part"),
        ValueSpec("confidence", "number", None, "How sure the label is, from 0 to 1"),
        ValueSpec("x_mm", "number", "mm", "The part's centre, right of the region's left edge"),
        ValueSpec("y_mm", "number", "mm", "The part's centre, below the region's top edge"),
        ValueSpec("angle_deg", "number", "deg", "Of its long side, anticlockwise, 0 to 180"),
        ValueSpec("scores", "object", None, "The chance of each taught kind, if it is one of them"),
        ValueSpec("parts", "array", None, "Each part in view, largest first"),
    ),
    methods={"backbone": "edge.tasks.sort.backbone", "wavelet-pso": "edge.tasks.sort.wavelet_pso"},
    score=score,
    draw=draw,
    draws_evidence=True,
    compare=compare,
)
