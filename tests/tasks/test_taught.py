import json
from dataclasses import replace

import cv2
import pytest

from edge.errors import InputError
from edge.inference.model import Model
from edge.optics.frame import MAIN, Frame
from edge.tasks.instrument import Instrument, load_instrument
from edge.tasks.protocol import Measurement
from edge.tasks.registry import find_task
from edge.tasks.taught import recall, summarise
from tests.rigs import faults
from tests.rigs.scenes import clutter

PHOTO = clutter(9)
HALVED = cv2.resize(PHOTO, (200, 150), interpolation=cv2.INTER_AREA)


def taught_on(*sizes, mm_per_px=None):
    photos = ({MAIN: Frame(clutter(n, size), mm_per_px)} for n, size in enumerate(sizes))
    return json.loads(json.dumps(summarise(photos)))


def reason(parameters, pixels, mm_per_px=None, told_scale=False):
    model = Model("fill", "any", (MAIN,), parameters=parameters)
    task = replace(find_task("fill"), needs_scale=lambda _: told_scale)
    instrument = Instrument(task, "any", model, lambda _: Measurement("ok"), recall(model))
    return instrument.measure({MAIN: Frame(pixels, mm_per_px)}).reason


def test_a_model_is_bound_to_the_one_size_and_scale_that_it_saw():
    parameters = taught_on((300, 400), (300, 400), mm_per_px=1)
    assert reason(parameters, PHOTO) is None
    assert reason(parameters, PHOTO[:150]) == "other_view"
    assert reason(parameters, HALVED) == "other_view"
    assert reason(parameters, PHOTO, mm_per_px=1.1) == "other_view"
    assert reason(parameters, HALVED, mm_per_px=2, told_scale=True) is None
    assert reason(parameters, faults.cover(PHOTO, 0.6)) == "blocked"


def test_a_reading_from_another_view_claims_no_confidence():
    model = Model("fill", "any", (MAIN,), parameters=taught_on((300, 400), (300, 400)))
    sure = Measurement("ok", {"level_pct": 40, "confidence": 0.96})
    instrument = Instrument(find_task("fill"), "any", model, lambda _: sure, recall(model))
    assert instrument.measure({MAIN: Frame(HALVED)}).values == {"level_pct": 40, "confidence": 0}


def test_many_sizes_bind_at_most_the_shape():
    assert reason(taught_on((90, 100), (100, 200), (130, 100)), PHOTO[:100]) is None
    one_shape = taught_on((90, 120), (120, 160), (150, 200))
    assert reason(one_shape, PHOTO) is None
    assert reason(one_shape, PHOTO[:150]) == "other_view"


def test_models_without_a_summary_keep_measuring():
    assert reason({}, PHOTO[:100]) is None
    assert reason({}, PHOTO * 0) == "dark"
    assert reason({"views": [[400, 300, None]]}, HALVED) == "other_view"


def test_a_garbled_summary_is_refused():
    with pytest.raises(InputError, match="train it again"):
        reason({"norms": 3}, PHOTO)


def test_a_blank_photo_is_measured_only_where_there_is_no_model():
    size = find_task("size")
    blank = faults.cover(PHOTO, 1)
    instrument = load_instrument(size, size.options(), None, "watershed")
    result = instrument.measure({MAIN: Frame(blank, 1)})
    assert (result.status, result.reason) == ("uncertain", "featureless")
    assert reason({}, blank) == "blocked"
