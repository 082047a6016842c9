"""What every task and method provides. Stations, training and the command line know only this."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Protocol, TypeVar

from edge.clock import Moment
from edge.config.section import Section
from edge.formats.records import Status, Values
from edge.inference.model import Model
from edge.optics.frame import Frames, Pixels, first_frame
from edge.tasks.sample import Sample

Item = TypeVar("Item")


@dataclass(frozen=True, eq=False)
class Measurement:
    """`values` are plain JSON, and empty when invalid. `detail` is never published."""

    status: Status
    values: Values = field(default_factory=dict)
    reason: str | None = None
    detail: Any = None

    def doubted(self, reason: str) -> "Measurement":
        """Uncertain, and with no claim to confidence."""
        unsure = {"confidence": 0.0} if "confidence" in self.values else {}
        return replace(self, status="uncertain", reason=reason, values={**self.values, **unsure})


@dataclass(frozen=True)
class ValueSpec:
    """One published value. Any of them can be null."""

    name: str
    type: Literal["number", "integer", "boolean", "string", "array", "object"]
    unit: str | None
    description: str


@dataclass(frozen=True)
class AlarmRule:
    """Raised by `raise_after` readings in a row with `value` at or over `raise_at`.

    Cleared by `clear_after` in a row with it under `clear_below`, or null.
    """

    name: str
    value: str
    raise_at: float
    clear_below: float
    raise_after: int = 2
    clear_after: int = 2


@dataclass(frozen=True)
class Tracked:
    """What a tracker makes of one reading: its next state, more values, and named events."""

    state: Values = field(default_factory=dict)
    values: Values = field(default_factory=dict)
    events: Sequence[tuple[str, Values]] = ()


class Progress(Protocol):
    def __call__(self, items: Sequence[Item], description: str) -> Iterable[Item]: ...


def no_progress(items: Sequence[Item], description: str) -> Iterable[Item]:
    return items


@dataclass(frozen=True)
class FitOptions:
    """`options` is the task's own section; the rest are the flags of `perch train`."""

    options: Any
    backbone: str | None = None
    fusion: str | None = None
    start_from: Model | None = None
    features: tuple[str, ...] | None = None
    epochs: int | None = None
    progress: Progress = no_progress
    # Shows the user a table, by its title and rows, such as of labels that look wrong.
    show_table: Callable[[str, Sequence[Values]], object] = lambda title, rows: None


# The fields of FitOptions that only some methods use.
FIT_FLAGS = ("backbone", "fusion", "start_from", "features", "epochs")


@dataclass(frozen=True)
class Comparison:
    """A measurement beside its label. Classes are named; sizes are given as text."""

    truth: str
    found: str
    # How far off, in the task's `miss_unit`; 0 or 1 for classes that have no order.
    miss: float


# Keeps no state between calls.
Measure = Callable[[Frames], Measurement]

# From the options, the last state (JSON, empty at first) and an `ok` measurement.
Track = Callable[[Any, Values, Measurement, Moment], Tracked]

# From the options, the last state and the command. `values` is the answer. Raises InputError.
Obey = Callable[[Any, Values, Values, Moment], Tracked]


class Method(Protocol):
    """A module that does a task in one way."""

    NEEDS_MODEL: bool
    # Of FIT_FLAGS.
    USES_FLAGS: tuple[str, ...]

    def fit(self, samples: Sequence[Sample], fit_options: FitOptions) -> Model:
        """Raises InputError where the samples cannot teach it. Absent if it learns nothing."""

    def load(self, model: Model | None, options: Any) -> Measure:
        """Raises InputError where the model or the options do not suit it."""


@dataclass(frozen=True)
class Task:
    """A task's package holds one as `TASK`, and imports no method until it is asked for."""

    name: str
    # The keys that a station of this task adds. Flags of `perch measure` fill the same ones.
    options: type[Section]
    values: Sequence[ValueSpec]
    # Module paths by name. The first is the default.
    methods: Mapping[str, str]
    # Metrics of measurements that have values, against their samples' labels.
    score: Callable[[Sequence[Sample], Sequence[Measurement]], dict[str, Any]]
    alarms: Callable[[Any], Sequence[AlarmRule]] = lambda options: ()
    track: Track = lambda options, state, measurement, moment: Tracked()
    # What the plant can tell a station's tracker, by the command's name.
    commands: Mapping[str, Obey] = field(default_factory=dict)
    # An 8-bit RGB picture of a measurement that has values, for overlays and reports.
    draw: Callable[[Frames, Measurement], Pixels] = lambda frames, _: first_frame(frames).rgb8()
    # Whether that picture is kept as evidence, in place of the plain photo.
    draws_evidence: bool = False
    # For reports, from a sample and its measurement, which has values but no detail.
    compare: Callable[[Sample, Measurement], Comparison] | None = None
    # None where `compare` gives classes that have no order.
    miss_unit: str | None = None
    # Whether `compare` gives classes, for a confusion matrix.
    has_classes: bool = True
    # Whether frames must carry mm_per_px, with this model or with none.
    needs_scale: Callable[[Model | None], bool] = lambda model: False
    # Whether the goods can fill the whole frame, so that their moving looks like the camera's.
    fills_view: bool = False
