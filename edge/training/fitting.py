"""From labelled samples to a model."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from edge.errors import InputError
from edge.inference.model import Model
from edge.inference.parallel import on_all_cores
from edge.tasks.protocol import FIT_FLAGS, FitOptions, Task
from edge.tasks.registry import default_method, find_method
from edge.tasks.sample import Sample
from edge.tasks.taught import summarise

log = logging.getLogger(__name__)


def fit_model(
    task: Task, method: str | None, samples: Sequence[Sample], fit_options: FitOptions
) -> Model:
    """Raises InputError where the samples cannot teach the method."""
    method = method or default_method(task)
    module = find_method(task, method)
    if not hasattr(module, "fit"):
        raise InputError(f"method {method} of {task.name} learns nothing; measure with it as it is")
    for flag in FIT_FLAGS:
        if getattr(fit_options, flag) is not None and flag not in module.USES_FLAGS:
            log.warning("warning: method %s makes no use of --%s", method, flag.replace("_", "-"))
    model = module.fit(samples, fit_options)
    noting = fit_options.progress(samples, "Noting light and focus")
    photos = on_all_cores(lambda sample: sample.read_frames(), noting)
    return replace(model, parameters={**model.parameters, **summarise(photos)})
