import numpy as np
import pytest

from edge.errors import InputError
from edge.inference.model_file import read_model, write_model
from edge.optics.frame import MAIN, Frame
from edge.tasks.protocol import FitOptions
from edge.tasks.size import shapes
from edge.tasks.size.options import SizeOptions
from tests.tasks.size.pictures import discs, sample

OPTIONS = SizeOptions()


def test_it_learns_from_masks_and_measures_a_size_between_them(tmp_path):
    rows = [sample(*discs(px, seed=px, side=200)) for px in (24, 28, 40, 44)]
    write_model(shapes.fit(rows, FitOptions(OPTIONS)), tmp_path / "shapes.perch")
    measure = shapes.load(read_model(tmp_path / "shapes.perch"), OPTIONS)
    pixels, mask = discs(34)

    result = measure({MAIN: Frame(pixels, 2.0)})

    assert (result.status, result.values["particles"]) == ("ok", mask.max())
    assert result.values["d50_mm"] == pytest.approx(68, rel=0.06)
    assert measure({MAIN: Frame(np.full((200, 200), 50, np.uint8), 2.0)}).values["bare_belt"]


def test_photos_that_show_nothing_cannot_teach_it():
    blank, mask = np.full((200, 200), 50, np.uint8), discs(30, side=200)[1]

    with pytest.raises(InputError, match="shows no particles"):
        shapes.fit([sample(blank, mask)] * 2, FitOptions(OPTIONS))


def test_sieve_results_cannot_teach_it():
    with pytest.raises(InputError, match="learns from masks"):
        shapes.fit([sample(discs(30)[0], d50="3")], FitOptions(OPTIONS))
