"""What a model remembers of its training photos, so that other frames can be judged by them."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from pydantic import TypeAdapter, ValidationError

from edge.errors import InputError
from edge.inference.model import Model
from edge.optics.frame import Frame, Frames
from edge.optics.norm import Norm
from edge.optics.vitals import Vitals, take_vitals, thumbnail
from edge.tasks.protocol import Measurement

OTHER_VIEW = "other_view"

_TOLERANCE = 0.02
# A set in which more photos than this have a size all their own has no size to bind a model to.
_MOST_ODD_ONES = 0.05


@dataclass(frozen=True)
class Taught:
    """The fields are parameters of the model. One without them is bound to nothing."""

    norms: Mapping[str, Norm] = field(default_factory=dict)
    # Width, height and scale. Empty where the photos had many shapes.
    views: Sequence[tuple[int, int, float | None]] = ()
    many_sizes: bool = False

    def norm(self, band: str) -> Norm | None:
        only = next(iter(self.norms.values())) if len(self.norms) == 1 else None
        return self.norms.get(band, only)

    def covers(self, frame: Frame, any_size: bool) -> bool:
        """Whether the frame has a taught shape and, unless `any_size`, that size and scale."""
        return not self.views or any(
            _close(_shape(frame.size), _shape(size))
            and (
                any_size
                or self.many_sizes
                or (_close(max(frame.size), max(size)) and _close(frame.mm_per_px, scale))
            )
            for *size, scale in self.views
        )


def summarise(photos: Iterable[Frames]) -> dict[str, Any]:
    """The parameters that `recall` reads."""
    vitals: dict[str, list[Vitals]] = defaultdict(list)
    views = []
    for frames in photos:
        for band, frame in frames.items():
            vitals[band].append(take_vitals(thumbnail(frame)))
        views.append(tuple((*frame.size, frame.mm_per_px) for frame in frames.values()))
    shapes = [round(math.log(_shape(bands[0][:2])) / _TOLERANCE) for bands in views]
    distinct = sorted({view for bands in views for view in bands}, key=str)
    return {
        "norms": {band: asdict(Norm.of(sound)) for band, sound in vitals.items()},
        "views": [] if _varied(shapes) else list(map(list, distinct)),
        "many_sizes": _varied(views),
    }


def recall(model: Model | None) -> Taught:
    """Raises InputError."""
    if model is None:
        return Taught()
    try:
        return TypeAdapter(Taught).validate_python(dict(model.parameters))
    except ValidationError:
        raise InputError(f"{model.name} misdescribes its training photos; train it again") from None


def from_other_view(measurement: Measurement) -> Measurement:
    """What a model says of its own confidence holds only in the view that it knows."""
    return measurement.doubted(OTHER_VIEW)


def _varied(kinds: Sequence[Hashable]) -> bool:
    counts = Counter(kinds).values()
    odd_ones = sum(count == 1 for count in counts)
    return len(counts) > 8 or odd_ones > max(1, _MOST_ODD_ONES * len(kinds))


def _shape(size: Sequence[int]) -> float:
    return max(size) / min(size)


def _close(one: float | None, other: float | None) -> bool:
    return one is None or other is None or abs(one / other - 1) <= _TOLERANCE
