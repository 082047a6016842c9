"""Fits an inspector to some mixes, and scores it. It names spots, or else whole photos."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from edge.inference.arrays import Array
from edge.tasks.chances import chances
from edge.tasks.defect.extent import Reach
from edge.tasks.defect.fusion import Metrics, Mix
from edge.tasks.defect.inspector import Inspector
from edge.tasks.defect.looks import Looks
from edge.tasks.defect.novelty import Normal, fused
from edge.tasks.defect.scoring import score_labels
from edge.tasks.defect.teaching import Lessons, limits_of, teach
from edge.tasks.defect.whole import try_whole

# Naming whole photos gives one name, however many defects there are, so it must do clearly better.
_WHOLE_LEAD = 0.05


def fit_inspector(
    looks: Mapping[Mix, Looks], normals: Sequence[tuple[Normal, Array]], lessons: Lessons
) -> tuple[Inspector, Metrics]:
    """`normals` has what `learn_normal` gave for each mix; nothing, with no sound surface."""
    names, truth = lessons.names, [lessons.names[kind] for kind in lessons.kinds]
    summaries = [each.summaries for each in looks.values()]
    whole = try_whole(summaries, lessons.kinds, len(names), lessons.folds)
    said = [
        whole.namer.name(*row, names)[0]
        for row in zip(whole.scores, whole.strangeness, strict=True)
    ]
    as_wholes = score_labels(
        truth, said, list(1 - chances(whole.namer.sharpness * whole.scores)[:, 0])
    )
    if not normals:
        return Inspector(names, whole.namer), as_wholes
    novelty = fused([novelties for _, novelties in normals])
    taught = teach(looks, novelty, lessons)
    by_spots = score_labels(truth, taught.labels, taught.anomaly_scores)
    reductions = [each.reduction for each in looks.values()]
    inspector = Inspector(names, whole.namer, reductions, [normal for normal, _ in normals])
    may_choose = len(names) > 1 and all(cover is None for cover in lessons.covers)
    if may_choose and as_wholes["balanced_accuracy"] > by_spots["balanced_accuracy"] + _WHOLE_LEAD:
        limits = limits_of(lessons, novelty, [None] * len(truth))
        return replace(inspector, limits=limits), as_wholes
    masked = lessons.kinds[[cover is not None for cover in lessons.covers]]
    reach = Reach(np.isin(range(len(names)), masked))
    return replace(
        inspector, limits=taught.limits, spotter=taught.spotter, namer=taught.namer, reach=reach
    ), by_spots
