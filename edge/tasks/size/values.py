"""What a size reading holds."""

from edge.tasks.protocol import ValueSpec
from edge.tasks.size.curve import REPORTED

VALUES = (
    *(
        ValueSpec(f"d{percent}_mm", "number", "mm", f"The size that {percent}% is finer than")
        for percent in REPORTED
    ),
    ValueSpec("basis", "string", None, "What the percentages count: area, volume or count"),
    ValueSpec("particles", "integer", None, "How many particles were outlined"),
    ValueSpec("passing_pct", "object", "%", "The share that passes each aperture, in mm"),
    ValueSpec("calibrated", "boolean", None, "Whether a fitted model corrected the sizes"),
    ValueSpec("bare_belt", "boolean", None, "Whether there is no material, and so no size"),
    ValueSpec("d50_low_mm", "number", "mm", "The lower end of a 95% interval for d50"),
    ValueSpec("d50_high_mm", "number", "mm", "The upper end of a 95% interval for d50"),
    ValueSpec("top_size_mm", "number", "mm", "The largest particle"),
    ValueSpec("rr_size_mm", "number", "mm", "The Rosin-Rammler size, which 63.2% is finer than"),
    ValueSpec("rr_uniformity", "number", None, "The Rosin-Rammler exponent"),
    ValueSpec("fines_pct", "number", "%", "The share of the frame with material too fine to size"),
    ValueSpec("belt_pct", "number", "%", "The share of the frame that is bare belt"),
    ValueSpec("resolved_mm", "number", "mm", "The smallest size that the pixels resolve"),
    *(
        ValueSpec(f"window_d{percent}_mm", "number", "mm", f"d{percent} over the window")
        for percent in (50, 80, 95)
    ),
    ValueSpec("window_passing_pct", "object", "%", "Percent passing over the window"),
    ValueSpec("window_particles", "integer", None, "How many particles the window holds"),
    ValueSpec("belt_stopped", "boolean", None, "Whether the particles lie where they lay before"),
    ValueSpec("seen_pct", "number", "%", "The share of the belt seen since the last reading"),
    ValueSpec("feed", "string", None, "The feed material, as the plant last named it"),
    ValueSpec("baseline", "string", None, "This feed's baseline: none, learning or frozen"),
    ValueSpec("wear_pct", "number", "%", "The rise of this feed's d50 over its baseline"),
    ValueSpec("worst_wear_pct", "number", "%", "The largest rise among all feeds"),
)
