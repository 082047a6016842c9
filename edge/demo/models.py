"""The demo's models, fitted at its start on simulated photos."""

from collections.abc import Iterable, Sequence

import numpy as np

from edge.inference.model import Model
from edge.optics.frame import MAIN, Frame
from edge.optics.geometry import Geometry
from edge.simulation import hall, parts
from edge.simulation.light import DAY
from edge.simulation.panels import FLAWS, SOUND, Panels
from edge.simulation.parts_shapes import PARTS, TRAYS
from edge.tasks import defect, fill, sort
from edge.tasks.protocol import FitOptions
from edge.tasks.registry import default_method, find_method
from edge.tasks.sample import Sample
from edge.tasks.sort.labels import NO_PART
from edge.training.fitting import fit_model

# Other scenes than those that the demo watches.
_SEED = 1
_HALL_FRAMES = 24
_PANELS = [SOUND] * 12 + [*FLAWS]
_PHOTOS_A_KIND = 12


def fit_bins() -> Model:
    """One model for both bins, through the same fit as `perch train fill --backbone demo`."""
    scene = hall.Hall(_SEED, fill_hours=5)
    samples = photograph_bins(scene, np.linspace(0, 2 / 3 * DAY, _HALL_FRAMES))
    fit = find_method(fill.TASK, default_method(fill.TASK)).fit
    return fit(samples, FitOptions(fill.TASK.options(), backbone="demo"))


def photograph_bins(scene: hall.Hall, times: Iterable[float]) -> list[Sample]:
    """Each bin at each time, labelled with the truth and grouped by its stay."""
    samples = []
    for seconds in times:
        shot = scene.shoot(seconds)
        for name, truth in shot.truth.items():
            frames = {MAIN: Geometry(hall.REGIONS[name]).apply(Frame(shot.pixels))}
            where, group = f"{name} at {seconds:.0f} s", f"{name}-{truth.stay}"
            samples.append(
                Sample(where, where, (MAIN,), {"label": truth.label}, group, frames.copy)
            )
    return samples


def fit_panels() -> Model:
    """The same fit as `perch train defect --method spectral`."""
    line = Panels(_SEED)
    samples = [photograph_panel(line, number, label) for number, label in enumerate(_PANELS)]
    return fit_model(defect.TASK, "spectral", samples, FitOptions(defect.TASK.options()))


def photograph_panel(line: Panels, number: int, label: str | None = None) -> Sample:
    panel, where = line.panel(number, label), f"panel {number}"
    frames = {band: Frame(pixels, line.mm_per_px) for band, pixels in panel.bands.items()}
    cells = {"label": panel.label}
    return Sample(where, where, tuple(frames), cells, None, frames.copy, lambda: panel.mask)


def fit_parts(views: tuple[str, ...]) -> Model:
    random = np.random.default_rng(_SEED)
    return _fit_sort(views, (parts.on_table(shape, random) for shape in [*PARTS] * _PHOTOS_A_KIND))


def fit_trays() -> Model:
    random = np.random.default_rng(_SEED)
    shapes = [*TRAYS] * _PHOTOS_A_KIND
    return _fit_sort(("trays",), (parts.on_shelf(s, n % 4, random) for n, s in enumerate(shapes)))


def _fit_sort(views: tuple[str, ...], things: Iterable[parts.Thing]) -> Model:
    """The same fit as `perch train sort --backbone demo`. It is shown no stranger."""
    samples = [photograph_parts(views, []), *(photograph_parts(views, [thing]) for thing in things)]
    return fit_model(sort.TASK, None, samples, FitOptions(sort.TASK.options(), backbone="demo"))


def photograph_parts(views: tuple[str, ...], things: Sequence[parts.Thing]) -> Sample:
    label = things[0].shape if things else NO_PART
    frames = {view: Frame(parts.photograph(view, things), parts.MM_PER_PX) for view in views}
    return Sample(label, label, views, {"label": label}, None, frames.copy)
