import numpy as np
import pytest

from edge.demo.models import photograph_bins
from edge.inference.model_file import read_model
from edge.optics.frame import MAIN, Frame
from edge.simulation.hall import Hall
from edge.simulation.light import DAY
from edge.tasks.fill import TASK, FillOptions
from edge.tasks.instrument import load_instrument
from edge.updates.probes import probes, responds


def test_one_still_frame_at_any_level_tells_an_honest_model_from_a_constant_one(stock):
    scenes = [sample.read_frames() for sample in photograph_bins(Hall(2), np.linspace(0, DAY, 12))]
    for name, honest in (("old", True), ("better", True), ("forty", False)):
        measure = load_instrument(TASK, FillOptions(), read_model(stock / f"{name}.perch")).measure
        assert {responds(measure, frames, [measure(frames)]) for frames in scenes} == {honest}


@pytest.mark.parametrize(
    "pixels", [np.full((31, 50), 9000, np.uint16), np.ones((3, 2, 3), np.uint8)]
)
def test_probes_keep_the_size_depth_and_scale(pixels):
    frames = [probe[MAIN] for probe in probes({MAIN: Frame(pixels, 0.5)})]
    assert {(f.pixels.shape, f.pixels.dtype, f.mm_per_px) for f in frames} == {
        (pixels.shape, pixels.dtype, 0.5)
    }
