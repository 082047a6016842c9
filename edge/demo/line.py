"""The demo's press line: the model that finds defects on its panels."""

from edge.inference.model import Model
from edge.optics.frame import Frame
from edge.simulation.panels import FLAWS, SOUND, Panels
from edge.tasks.defect import TASK
from edge.tasks.protocol import FitOptions
from edge.tasks.sample import Sample
from edge.training.fitting import fit_model

# Other panels than those that the demo watches.
_TEACHING_SEED = 1
_LESSONS = [SOUND] * 12 + [*FLAWS]


def fit_panels() -> Model:
    """The same fit as `perch train defect --method spectral`."""
    line = Panels(_TEACHING_SEED)
    samples = [photograph_panel(line, number, label) for number, label in enumerate(_LESSONS)]
    return fit_model(TASK, "spectral", samples, FitOptions(TASK.options()))


def photograph_panel(line: Panels, number: int, label: str | None = None) -> Sample:
    panel, where = line.panel(number, label), f"panel {number}"
    frames = {band: Frame(pixels, line.mm_per_px) for band, pixels in panel.bands.items()}
    cells = {"label": panel.label}
    return Sample(where, where, tuple(frames), cells, None, frames.copy, lambda: panel.mask)
