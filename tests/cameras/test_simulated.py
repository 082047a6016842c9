from types import SimpleNamespace

import numpy as np
import pytest
from pydantic import ValidationError

from edge.cameras import simulated
from edge.simulation.belt import Belt
from edge.simulation.hall import Hall


def build(**keys):
    return simulated.Settings.model_validate({"driver": "simulated", **keys}).build("hall")


def test_by_default_it_shows_the_hall():
    assert np.array_equal(build().grab().frames["main"].pixels, Hall(0).shoot(0).pixels)


def test_time_starts_at_the_first_frame_and_runs_fast(monkeypatch):
    clock = SimpleNamespace(monotonic_ns=iter([100e9, 102e9]).__next__)
    monkeypatch.setattr(simulated, "time", clock)
    camera = build(scene="belt", seed="7", speed="60")
    camera.grab()
    frame = camera.grab().frames["main"]
    assert np.array_equal(frame.pixels, Belt(7).shoot(120).pixels)
    assert frame.mm_per_px == 1


@pytest.mark.parametrize("keys", [{"scene": "yard"}, {"seed": "-1"}, {"speed": "-1"}])
def test_a_wrong_value_is_refused(keys):
    with pytest.raises(ValidationError, match=next(iter(keys))):
        build(**keys)
