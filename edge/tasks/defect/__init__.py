"""Task `defect`: surface defects, found and named, in one band or several."""

from edge.tasks.defect.drawing import draw
from edge.tasks.defect.options import DefectOptions
from edge.tasks.defect.rate import alarms, track
from edge.tasks.defect.scoring import compare, score
from edge.tasks.protocol import Task, ValueSpec

TASK = Task(
    name="defect",
    options=DefectOptions,
    values=(
        ValueSpec("label", "string", None, "ok, a taught defect, or unknown for any other"),
        ValueSpec("confidence", "number", None, "0 to 1: how sure the label is"),
        ValueSpec("defective", "boolean", None, "Whether the label is other than ok"),
        ValueSpec("anomaly_score", "number", None, "0 to 1: how unlike a sound surface it is"),
        ValueSpec("boxes", "array", "px", "Each defect's label, x, y, width, height and area_mm2"),
        ValueSpec("area_mm2", "number", "mm2", "The area of all defects, where the scale is known"),
        ValueSpec("defect_rate_pct", "number", "%", "The share of recent verdicts with a defect"),
    ),
    methods={
        "backbone": "edge.tasks.defect.backbone",
        "elbp-svm": "edge.tasks.defect.elbp_svm",
        "bow-svm": "edge.tasks.defect.bow_svm",
        "spectral": "edge.tasks.defect.spectral",
    },
    score=score,
    alarms=alarms,
    track=track,
    draw=draw,
    draws_evidence=True,
    compare=compare,
    fills_view=True,
)
