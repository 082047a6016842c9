import numpy as np
import pytest

from edge.errors import InputError
from edge.optics.frame import MAIN, Frame
from edge.tasks.protocol import FitOptions
from edge.tasks.size import watershed
from edge.tasks.size.features import FEATURES, intraclass_correlation, measure_features
from edge.tasks.size.options import SizeOptions
from tests.tasks.size.pictures import discs, sample


def test_the_intraclass_correlation_is_that_of_shrout_and_fleiss():
    ratings = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]

    icc = intraclass_correlation(np.ravel(ratings), np.repeat(list("abcdef"), 4))

    assert icc == pytest.approx(0.17, abs=0.005)


def test_every_feature_is_higher_for_finer_material():
    fine, coarse = (measure_features(Frame(discs(px, side=200)[0]), FEATURES) for px in (12, 48))

    assert (fine > coarse + 0.3).all()


def test_chosen_features_calibrate_and_all_are_ranked():
    rows = [
        sample(discs(px, seed, 200)[0], d50=str(px), group=str(px))
        for px in (16, 24, 36)
        for seed in range(2)
    ]
    tables = {}
    options = FitOptions(SizeOptions(), features=("srm", "fourier"), show_table=tables.__setitem__)

    model = watershed.fit(rows, options)

    (ranking,) = tables.values()
    assert {row["feature"] for row in ranking} == {*FEATURES, "d50 by watershed"}
    assert [row["icc"] for row in ranking] == sorted((row["icc"] for row in ranking), reverse=True)
    assert model.arrays["lines"][0, 5:].all()
    result = watershed.load(model, SizeOptions())({MAIN: Frame(discs(28, 5, 200)[0])})
    assert result.values["d50_mm"] == pytest.approx(28, rel=0.15)


def test_an_unknown_feature_is_named():
    with pytest.raises(InputError, match="the nearest is 'fourier'"):
        watershed.fit([sample(None, d50="3")], FitOptions(SizeOptions(), features=("furier",)))
