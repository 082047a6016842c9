"""The fitted parts of method `backbone`, and the verdict that they give together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from edge.inference.arrays import Array
from edge.inference.backbones.features import Features
from edge.optics.frame import Frames, first_frame
from edge.tasks.chances import chances
from edge.tasks.defect.extent import Reach, filled_share
from edge.tasks.defect.finder import Finding, Limits, find
from edge.tasks.defect.labels import OK, UNKNOWN
from edge.tasks.defect.looks import Reduction, summarise
from edge.tasks.defect.namer import Namer
from edge.tasks.defect.novelty import Normal, fused
from edge.tasks.defect.spot_namer import SpotNamer, Typical
from edge.tasks.defect.spotter import Spotter
from edge.tasks.defect.verdict import Spot, box, find_spots, verdict
from edge.tasks.defect.whole import evidence_map
from edge.tasks.parts import Part, pack, unpack
from edge.tasks.protocol import Measurement

# A region with no spot on it is still not sound if, as a whole, it is this strange.
_OTHER_SURFACE = 2


@dataclass(frozen=True, eq=False)
class Inspector:
    """A reduction and a normal a mix. With no sound surface to learn, `whole` is all it has.

    With no `namer` for spots, the taught defects are named by `whole` too.
    """

    names: Sequence[str]
    whole: Namer
    reductions: Sequence[Reduction] = ()
    normals: Sequence[Normal] = ()
    limits: Limits | None = None
    spotter: Spotter | None = None
    namer: SpotNamer | None = None
    reach: Reach | None = None

    def measure(self, mixes: Sequence[Features], frames: Frames) -> Measurement:
        found = self._find(mixes)
        frame = first_frame(frames)
        boxes = [
            box(spot, label, frame, filled_share(spot.cells, frames) if frame.mm_per_px else 1)
            for spot, label in found.spots
        ]
        anomaly_score = found.anomaly_score if self.names[0] == OK else None
        return verdict(found.label, found.confidence, anomaly_score, boxes, found.heat)

    def arrays(self) -> dict[str, Array]:
        parts = {name: getattr(self, name) for name in ("whole", "limits", "spotter", "reach")}
        parts |= vars(self.namer) if self.namer else {}
        parts |= {f"reduction{n}": part for n, part in enumerate(self.reductions)}
        parts |= {f"normal{n}": part for n, part in enumerate(self.normals)}
        packed = (pack(part, f"{name}.") for name, part in parts.items() if part)
        return {key: array for arrays in packed for key, array in arrays.items()}

    def _find(self, mixes: Sequence[Features]) -> Finding:
        (scores,), (strangeness,) = self.whole.assess(np.hstack(list(map(summarise, mixes)))[None])
        if self.limits is None:
            return self._as_a_whole(mixes, scores, strangeness)
        maps = [r.apply(mix.patches) for r, mix in zip(self.reductions, mixes, strict=True)]
        novelty = fused([n.novelty(cells) for n, cells in zip(self.normals, maps, strict=True)])
        cells = np.dstack(maps) / np.concatenate([each.deviations for each in self.reductions])
        votes = self.spotter.votes(cells) if self.spotter else None
        found = find(self.limits, self.namer, self.names, cells, novelty, votes)
        if self.reach and votes is not None:
            found = replace(found, spots=self.reach.widened(found.spots, votes))
        if self.namer is None and len(self.names) > 1:
            return _with_spots(self._as_a_whole(mixes, scores, strangeness), found)
        if found.label == OK and strangeness > _OTHER_SURFACE:
            return self._as_a_whole(mixes, scores, strangeness)
        return found

    def _as_a_whole(self, mixes: Sequence[Features], scores: Array, strangeness: float) -> Finding:
        label, confidence = self.whole.name(scores, strangeness, self.names)
        heat = evidence_map(self.whole, int(scores.argmax()), [mix.patches for mix in mixes])
        if label == UNKNOWN:
            everywhere = Spot(np.ones(heat.shape, bool), 1)
            return Finding(label, confidence, confidence, [(everywhere, label)], np.ones_like(heat))
        anomaly_score = 1 - chances(self.whole.sharpness * scores)[0]
        if label == OK:
            return Finding(label, confidence, anomaly_score, (), np.zeros_like(heat))
        heat = cv2.blur(heat, (3, 3))
        spots = find_spots(heat, edge=0.4 * heat.max(), least_peak=0.7 * heat.max())
        return Finding(label, confidence, anomaly_score, [(spot, label) for spot in spots], heat)


def _with_spots(whole: Finding, novel: Finding) -> Finding:
    """The name is that of the whole, and novelty shows where, or what the whole overlooked."""
    if novel.label == OK:
        return whole
    if whole.label == OK:
        return novel
    return replace(whole, spots=[(spot, whole.label) for spot, _ in novel.spots], heat=novel.heat)


def read_inspector(names: Sequence[str], mixes: int, arrays: Mapping[str, Array]) -> Inspector:
    """Raises TypeError."""

    def optional(name: str, kind: type[Part]) -> Part | None:
        stored = any(key.startswith(f"{name}.") for key in arrays)
        return unpack(kind, arrays, f"{name}.") if stored else None

    whole, limits = unpack(Namer, arrays, "whole."), optional("limits", Limits)
    if limits is None:
        return Inspector(names, whole)
    namer = optional("namer", Namer)
    return Inspector(
        names,
        whole,
        [unpack(Reduction, arrays, f"reduction{n}.") for n in range(mixes)],
        [unpack(Normal, arrays, f"normal{n}.") for n in range(mixes)],
        limits,
        optional("spotter", Spotter),
        SpotNamer(namer, optional("typical", Typical)) if namer else None,
        optional("reach", Reach),
    )
