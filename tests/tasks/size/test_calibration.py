import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge.tasks.size.calibration import Calibration, Seen
from edge.tasks.size.curve import (
    REPORTED,
    change_basis,
    curve_of_areas,
    curve_values,
    rosin_rammler,
)
from edge.tasks.size.reference import Reference

FREE = 0.002
sizes = st.lists(st.floats(0.01, 1000), min_size=6, max_size=6).map(sorted)


def curve_through(points):
    return Seen(np.interp(np.arange(101), REPORTED, points))


def curve_around(d50, *features):
    return Seen(d50 * np.geomspace(0.5, 2, 101), np.array(features))


@pytest.mark.parametrize(("basis", "share"), [("count", 80), ("area", 20), ("volume", 5.9)])
def test_the_basis_weighs_the_particles(basis, share):
    areas = np.pi / 4 * np.repeat([10, 40], [4000, 1000]) ** 2

    direct = curve_of_areas(areas, basis)
    converted = change_basis(curve_of_areas(areas, "area"), "area", basis)

    assert curve_values(direct, [25])["passing_pct"]["25"] == pytest.approx(share, abs=1)
    assert curve_values(converted, [25])["passing_pct"]["25"] == pytest.approx(share, abs=2)


@settings(deadline=None, database=None)
@given(st.lists(st.tuples(sizes, sizes), min_size=1, max_size=4), sizes)
def test_any_calibration_keeps_sizes_positive_and_in_order(pairs, seen):
    calibration = Calibration.fit(
        [curve_through(outlined) for outlined, _ in pairs],
        [Reference(dict(zip(REPORTED, true, strict=True)), "mm") for _, true in pairs],
        FREE,
    )

    curve = calibration.apply(curve_through(seen))

    assert curve[0] > 0
    assert np.isfinite(curve[-1])
    assert (np.diff(curve) >= 0).all()


def test_a_steep_line_holds_inside_its_range_and_does_not_run_wild_outside():
    calibration = Calibration.fit(
        [curve_around(10), curve_around(20)],
        [Reference({50: 1}, "mm"), Reference({50: 8}, "mm")],
        FREE,
    )

    assert calibration.apply(curve_around(15))[50] == pytest.approx(1.5**3, rel=0.02)
    assert calibration.apply(curve_around(200))[50] == pytest.approx(80, rel=0.02)
    assert calibration.covers(curve_around(20.5).curve, 1.5)
    # The line would give 18% less here than the reading does.
    assert not calibration.covers(curve_around(9.1).curve, 1.5)
    assert not calibration.covers(curve_around(25).curve, 1.5)


def test_one_sieve_result_sets_the_scale_of_the_whole_curve():
    calibration = Calibration.fit([curve_around(10)], [Reference({50: 3}, "mm")], FREE)

    assert calibration.apply(curve_around(12)) == pytest.approx(curve_around(3.6).curve)


def test_one_wrong_sieve_result_hardly_bends_the_line():
    true = [Reference({50: size}, "mm") for size in (1, 1.2, 14, 1.6, 1.8, 2, 2.2)]
    calibration = Calibration.fit([curve_around(px) for px in range(10, 24, 2)], true, FREE)

    assert calibration.apply(curve_around(16))[50] == pytest.approx(1.6, rel=0.05)


def test_a_feature_explains_what_the_outlines_miss_but_not_beyond_its_range():
    true = [Reference({50: np.exp(feature)}, "mm") for feature in (0, 1, 2)]
    calibration = Calibration.fit([curve_around(10, feature) for feature in (0, 1, 2)], true, FREE)

    assert calibration.apply(curve_around(10, 1.5))[50] == pytest.approx(np.exp(1.5), rel=0.02)
    assert calibration.apply(curve_around(10, 50))[50] == pytest.approx(np.exp(2), rel=0.02)


def test_a_rosin_rammler_curve_gives_its_own_parameters():
    passing = np.arange(101).clip(0.5, 99.5) / 100

    assert rosin_rammler(30 * (-np.log(1 - passing)) ** (1 / 1.7)) == pytest.approx((30, 1.7))
    assert rosin_rammler(np.full(101, 8.0)) == pytest.approx((8, 100))
