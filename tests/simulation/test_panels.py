import numpy as np
import pytest

from edge.simulation.panels import FLAWS, Panels, film

LINE = Panels(seed=3, size=(320, 240))


@pytest.mark.parametrize("label", FLAWS)
def test_a_defect_changes_the_panel_under_its_mask(label):
    panel = LINE.panel(0, label)
    inside = panel.mask > 0
    contrasts = [
        abs(band[inside].mean() / band[~inside].mean() - 1) for band in panel.bands.values()
    ]
    assert max(contrasts) > 0.05


def test_defects_come_at_the_rate_and_a_number_gives_one_panel():
    line = Panels(size=(64, 48), defect_rate=0.3)
    labels = [line.panel(number).label for number in range(200)]
    assert set(labels) == {"ok", *FLAWS}
    assert 120 <= labels.count("ok") <= 160
    np.testing.assert_array_equal(line.panel(7).bands["nir"], line.panel(7).bands["nir"])


def test_the_film_has_three_aligned_bands():
    bands = film(0).shoot(0)
    assert {band: (pixels.shape, pixels.dtype.name) for band, pixels in bands.items()} == {
        "visible": ((1200, 1600, 3), "uint8"),
        "nir": ((1200, 1600), "uint8"),
        "thermal": ((1200, 1600), "uint16"),
    }
