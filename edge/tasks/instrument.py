"""A task, a method and a model, loaded and ready to measure."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from edge.errors import InputError
from edge.inference.model import Model
from edge.inference.model_file import read_model
from edge.optics.frame import Frames, stands_in
from edge.optics.norm import Norm
from edge.optics.vitals import take_vitals, thumbnail
from edge.tasks.protocol import Measure, Measurement, Task
from edge.tasks.registry import default_method, find_method, find_task
from edge.tasks.taught import Taught, from_other_view, recall
from edge.tasks.unpacking import blaming


@dataclass(frozen=True)
class Instrument:
    task: Task
    method: str
    model: Model | None
    # None while a method that needs a model has none.
    loaded: Measure | None
    taught: Taught = field(default_factory=Taught)

    @property
    def bands(self) -> tuple[str, ...]:
        """The frames that the model was taught on; none, without a model."""
        return self.model.bands if self.model else ()

    @property
    def needs_scale(self) -> bool:
        return self.loaded is not None and self.task.needs_scale(self.model)

    @property
    def may_be_bare(self) -> bool:
        """With no training photos to say otherwise, a blank frame may be an empty belt."""
        return self.loaded is not None and self.model is None

    def uses(self, band: str, frames: Frames) -> bool:
        return not self.bands or band in self.bands or len(frames) == 1

    def was_taught_on(self, frames: Frames) -> bool:
        """Whether the frames have the size and shape of the model's training photos."""
        # A model that is told the scale does not rely on the number of pixels.
        return all(
            self.taught.covers(frame, any_size=self.needs_scale)
            for band, frame in frames.items()
            if self.uses(band, frames)
        )

    def measure(self, frames: Frames) -> Measurement:
        if self.loaded is None:
            return Measurement("invalid", reason="no_model")
        if stands_in(frames, self.bands):
            frames = dict(zip(self.bands, frames.values(), strict=True))
        if not frames.keys() >= set(self.bands):
            return Measurement("invalid", reason="no_frame")
        unjudged = {b: f for b, f in frames.items() if not f.sound and self.uses(b, frames)}
        as_taught = self.was_taught_on(unjudged)
        for band, frame in unjudged.items():
            norm = (self.taught.norm(band) if as_taught else None) or Norm()
            fault = norm.fault(take_vitals(thumbnail(frame)))
            if fault and not (fault == "blocked" and self.may_be_bare):
                return Measurement("invalid", reason=fault)
        measurement = self.loaded(frames)
        if as_taught or measurement.status == "invalid":
            return measurement
        return from_other_view(measurement)


def load_instrument(
    task: Task, options: Any, model: Model | None, method: str | None = None
) -> Instrument:
    """Raises InputError if the model is for another task or method."""
    if model is None:
        method = method or default_method(task)
    elif model.task != task.name:
        raise InputError(f"{model.name} is a {model.task} model; name one for {task.name}")
    elif method in (None, model.method):
        method = model.method
    else:
        raise InputError(
            f"{model.name} was trained with method {model.method}, not {method}; "
            "leave the method out"
        )
    module = find_method(task, method)
    ready = model is not None or not module.NEEDS_MODEL
    with blaming(model):
        loaded = module.load(model, options) if ready else None
    return Instrument(task, method, model, loaded, recall(model))


def read_model_and_task(path: Path) -> tuple[Model, Task]:
    model = read_model(path)
    try:
        return model, find_task(model.task)
    except InputError as error:
        raise InputError(f"{path}: {error}; a newer Perch may read it") from None
